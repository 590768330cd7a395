"""The runner, and the steps that every mode has: files, tools, nesting, conflicts and the verdict."""
