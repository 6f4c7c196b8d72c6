"""Reading WHEN from what people write. What could mean two things raises a question."""
