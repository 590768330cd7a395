"""Memory: inside a session, and across the sessions of a channel."""
