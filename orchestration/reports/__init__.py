"""Reading sessions back: the report, one turn opened, and metrics."""
