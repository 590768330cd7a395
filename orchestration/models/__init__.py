"""Reaching models. Every call goes through `door.Door`."""
