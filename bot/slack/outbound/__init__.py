"""From Homeroom to Slack: threads, digests and files."""
