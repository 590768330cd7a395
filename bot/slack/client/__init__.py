"""Talking to Slack: its API, its socket, and posting exactly once."""
