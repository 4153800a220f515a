"""Register tools so that a deliberate error reaches the agent, with its fix."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from anyio.to_thread import run_sync
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from mobius.errors import MobiusError

if TYPE_CHECKING:
    from mobius.mcp.callers import Caller

Tool = TypeVar("Tool", bound=Callable[..., Any])
Json = dict[str, Any]
TicketId = Annotated[
    str | None, Field(description="By default the one you are working on, or else the project's latest.")
]


class Toolbox:
    def __init__(self, server: MCPServer[Any], caller: Callable[[Context], "Caller"]) -> None:
        self._server = server
        self.caller = caller

    def reads(self, tool: Tool) -> Tool:
        return self._add(tool, ToolAnnotations(read_only_hint=True, open_world_hint=False))

    def acts(self, tool: Tool) -> Tool:
        return self._add(tool, ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False))

    def _add(self, tool: Tool, annotations: ToolAnnotations) -> Tool:
        @wraps(tool)
        async def explained(**arguments: Any) -> Any:
            try:
                if inspect.iscoroutinefunction(tool):
                    return await tool(**arguments)
                return await run_sync(partial(tool, **arguments))
            except MobiusError as error:  # the SDK hides the text of any other exception
                raise ToolError(f"{error.cause} {error.fix}".strip()) from error

        self._server.add_tool(explained, description=inspect.getdoc(tool), annotations=annotations)
        return tool
