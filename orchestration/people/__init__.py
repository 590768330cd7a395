"""What people do: ask, steer, decide, fork and forget."""
