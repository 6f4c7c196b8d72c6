"""What the three formats share."""
