"""What each kind of step asks of a model, and what it makes of the reply."""
