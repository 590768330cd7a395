"""Agents and classrooms: as people define them, and as a session keeps them."""
