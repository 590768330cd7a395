"""The ways in which agents take turns. Each has a folder, and a line in `registry.py`."""
