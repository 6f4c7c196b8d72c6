"""The path of a message outside the agent: inbox, access, sessions, lanes and outbox."""
