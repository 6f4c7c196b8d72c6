"""Slack, through Socket Mode or the Events API."""

import os

from adapters.slack.channel import SlackChannel

# Or the SDK warns about the thread status, whose successor serves only apps declared as agents.
os.environ.setdefault("SLACKCLIENT_SKIP_DEPRECATION", "1")

__all__ = ["SlackChannel"]
