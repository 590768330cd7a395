"""A prompt's parts, the form of its reply, and fitting it to a model's window."""
