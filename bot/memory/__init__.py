"""What the bot keeps about each person, and what the team knows."""
