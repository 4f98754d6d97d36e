"""A presence's memory as an MCP server."""

from bide.mcp.server import build_server

__all__ = ["build_server"]
