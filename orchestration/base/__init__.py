"""What everything else builds on: errors, limits, and small helpers."""
