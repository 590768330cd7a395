"""One step's way to its model and its tools."""
