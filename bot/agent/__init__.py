"""The agent: its journal, its loop, the tool gate and approvals."""
