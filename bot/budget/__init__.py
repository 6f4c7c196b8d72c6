"""What model calls cost, and the caps that they cannot pass."""
