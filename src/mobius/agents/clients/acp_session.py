"""One prompt to an ACP agent, in a new process and a new session."""

import asyncio
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, cast

import acp
from acp import schema

from mobius import process
from mobius.agents.base import AgentFailed, Turn
from mobius.agents.clients.acp_permissions import refusal
from mobius.agents.failures import classify, interrupted, summary, timed_out
from mobius.agents.reaper import reaped
from mobius.records import Usage
from mobius.secrets import redact
from mobius.text import CHARS_PER_TOKEN, count_tokens, one_line, printable

AUTH_REQUIRED = -32000
LOGIN = "Run the agent by itself and log in."


class Listener:
    """Our end of the protocol. It offers the agent neither files nor a terminal: the agent uses its own."""

    def __init__(self, turn: Turn, *, tools: bool) -> None:
        self.answer, self.model, self.characters = "", "", 0
        self._cost: float | None = None
        self._turn, self._tools = turn, tools
        self._calls: dict[str, dict[str, Any]] = {}

    @property
    def usage(self) -> Usage:
        estimate = count_tokens(self._turn.prompt) + self.characters // CHARS_PER_TOKEN if self.characters else 0
        return Usage(cost=self._cost, tokens=estimate, estimated=True)

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self.answer += text
                self.characters += len(text)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self.characters += len(update.model_dump_json(exclude_none=True))
                self._remember(update)
                if isinstance(update, schema.ToolCallStart):
                    self.answer = ""
                    self._show(update.title)
            case schema.UsageUpdate():
                if update.cost and update.cost.currency == "USD":
                    self._cost = max(update.cost.amount, 0)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        call = self._remember(tool_call)
        reason = await asyncio.to_thread(refusal, self._turn, call) if self._tools else "a question needs no tools"
        if reason:
            self._show(f"refused {call.get('title', 'a tool')}: {reason}")
        # Never "always": the next call must be judged too.
        for option in options:
            if option.kind == ("reject_once" if reason else "allow_once"):
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _remember(self, call: Any) -> dict[str, Any]:
        """A request may hold only what has changed since the call was announced."""
        known = self._calls.setdefault(call.tool_call_id, {})
        known.update(call.model_dump(exclude_none=True))
        return known

    def _show(self, text: str) -> None:
        self._turn.on_activity(printable(one_line(redact(text[:2000]))))


def converse(command: str, turn: Turn, *, tools: bool) -> Listener:
    listener, pipe = Listener(turn, tools=tools), subprocess.PIPE
    with (
        ThreadPoolExecutor(1) as thread,  # the caller may be inside an event loop of its own
        tempfile.TemporaryFile() as errors,
        reaped(turn.inherit) as mark,
        process.guarded(
            ["/bin/sh", "-c", command],
            turn.folder,
            {**turn.env, **mark},
            turn.inherit,
            stdin=pipe,
            stdout=pipe,
            stderr=errors,
        ) as child,
    ):
        try:
            thread.submit(asyncio.run, _watch(child, listener, turn)).result()
        except acp.RequestError as error:
            status = 401 if error.code == AUTH_REQUIRED else error.code if 400 <= error.code < 600 else None
            said = f"{error} {error.data or ''}"
            raise classify(turn.seat, said, login=LOGIN, status=status, usage=listener.usage) from error
        except (OSError, ValueError) as error:
            with suppress(subprocess.TimeoutExpired):
                child.wait(1)
            errors.seek(max(errors.seek(0, 2) - 8000, 0))
            said = errors.read(8000).decode(errors="replace").strip() or str(error)
            if child.returncode in (126, 127):
                cause = f"{turn.seat} can't be run: {summary(said)}"
                raise AgentFailed("unavailable", cause, "Check the command.") from error
            raise classify(turn.seat, said, login=LOGIN, usage=listener.usage) from error
    return listener


async def _watch(child: "subprocess.Popen[bytes]", listener: Listener, turn: Turn) -> None:
    start, loop = time.monotonic(), asyncio.get_running_loop()
    reader = asyncio.StreamReader(limit=process.MAX_OUTPUT)
    source, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), child.stdout)
    sink, flow = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), child.stdin
    )
    agent = acp.connect_to_agent(cast(acp.Client, listener), asyncio.StreamWriter(sink, flow, None, loop), reader)
    exchange = asyncio.ensure_future(_exchange(agent, listener, turn))
    try:
        while not (await asyncio.wait([exchange], timeout=0.1))[0]:
            _checkpoint(turn, listener, time.monotonic() - start)
        exchange.result()
    finally:
        exchange.cancel()
        with suppress(OSError):
            await agent.close()
        source.close()
        sink.close()


def _checkpoint(turn: Turn, listener: Listener, seconds: float) -> None:
    usage = listener.usage
    if turn.cancelled.is_set():
        raise interrupted(turn.seat, usage)
    if turn.timeout is not None and seconds >= turn.timeout:
        raise timed_out(turn.seat, seconds, usage)
    if listener.characters > process.MAX_OUTPUT:
        raise AgentFailed("crash", f"{turn.seat} flooded its output, and was stopped.", usage=usage)


async def _exchange(agent: Any, listener: Listener, turn: Turn) -> None:
    await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
    env = [schema.EnvVariable(name=name, value=value) for name, value in turn.env.items() if name.startswith("MOBIUS_")]
    servers = (
        [schema.McpServerStdio(name="mobius", command=turn.mcp[0], args=list(turn.mcp[1:]), env=env)]
        if turn.mcp
        else []
    )
    session = await agent.new_session(cwd=str(turn.folder), mcp_servers=servers)
    models = [option.current_value for option in session.config_options or () if option.category == "model"]
    listener.model = str(models[0]) if models else ""
    await agent.prompt(session_id=session.session_id, prompt=[schema.TextContentBlock(type="text", text=turn.prompt)])
