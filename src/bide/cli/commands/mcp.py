"""`bide mcp`."""

from bide.cli.run import Run


def serve(run: Run) -> None:
    """Offer the presence's memory to other agents, by MCP.

    Speaks on standard input and output, so it is for an MCP client to start.
    """
    from bide.mcp import build_server

    build_server(run.connection.client).run()
