"""Sessions as logs: what happens in them, what should happen next, and the runner that makes it happen."""
