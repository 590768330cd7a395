"""Reading English and Chinese without a model: words, options, names and echoes."""
