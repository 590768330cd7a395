"""Slack: listeners that append actions, and delivery that renders the log."""
