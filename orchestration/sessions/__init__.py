"""Each session's log in memory, kept in step with the database."""
