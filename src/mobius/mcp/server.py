"""The MCP server, on the official SDK."""

from collections.abc import Callable
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

from mobius.mcp.reading import add_reading
from mobius.mcp.toolbox import Toolbox

if TYPE_CHECKING:
    from mobius.mcp.callers import Caller


def create_server(caller: Callable[[Context], "Caller"], *, read_only: bool = False) -> MCPServer[Any]:
    instructions = (files("mobius.mcp") / "prompts" / ("reader.md" if read_only else "seat.md")).read_text("utf-8")
    server: MCPServer[Any] = MCPServer("mobius", instructions=instructions, log_level=None, subscriptions=False)
    tools = Toolbox(server, caller)
    add_reading(tools)
    if not read_only:
        from mobius.mcp.acting import add_seat, add_speech

        add_seat(tools)
        add_speech(tools)
    return server
