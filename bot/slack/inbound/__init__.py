"""From Slack to Homeroom: commands, clicks, forms and replies."""
