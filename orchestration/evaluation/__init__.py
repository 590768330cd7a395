"""Is the classroom worth it? Questions with known answers, put to one agent, to a vote, and to the classroom."""
