"""The Greenroom service: chats, the agent, tools and the store."""
