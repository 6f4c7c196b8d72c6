"""Tools for models without native calls: tags in the text."""
