"""What several modes are built from."""
