"""The log in words, as Markdown. Slack, the terminal and exports all show these same passages."""
