"""The catalogues of the bot's own words."""
