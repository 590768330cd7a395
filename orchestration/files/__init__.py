"""Files, threads and pages: reading them into passages, keeping them, and searching them."""
