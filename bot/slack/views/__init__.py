"""Block Kit for messages and forms. Nothing here calls Slack."""
