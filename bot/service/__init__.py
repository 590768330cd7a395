"""The processes that keep running: `serve` and `worker`, with their scheduled jobs."""
