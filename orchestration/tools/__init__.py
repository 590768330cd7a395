"""Tools: where they come from, and running one call. Whether a call may run is decided in `modes/tools.py`."""
