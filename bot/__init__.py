"""The ways in: Slack, the terminal and HTTP, with the settings and the wiring that they share."""
