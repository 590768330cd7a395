"""`homeroom mcp`: Homeroom as a tool for other agents."""
