"""What a persona can do. A tool is one typed function."""
