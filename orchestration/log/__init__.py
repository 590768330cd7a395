"""A session as data: its events, the state that they add up to, and the steps that may follow."""
