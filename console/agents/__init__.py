"""The tools that need the registry, traces or skills, and the MCP server."""
