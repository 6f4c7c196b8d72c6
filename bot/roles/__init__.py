"""Which model serves each role, and the one entry for every call to a model."""
