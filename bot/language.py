"""The bot's own words to people."""


def tr(template: str, /, **values: object) -> str:
    """Every sentence for a person passes through here. Values are never read as templates."""
    return template.format(**values)
