"""Serves MCP on the socket with the official SDK: one server for each connection, bound to the project it names."""

import asyncio
import json
import logging
import os
import signal
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from codelode import __version__
from codelode.contract.connection import is_older
from codelode.contract.display import printable
from codelode.contract.errors import CodelodeError, explained
from codelode.contract.framing import Framer, Refusal, encode
from codelode.contract.tools import INSTRUCTIONS, Tool
from codelode.daemon.admission import CALL_THREADS, Admission
from codelode.daemon.handlers import Handlers
from codelode.daemon.projects import Projects

READ_BYTES = 1 << 20
log = logging.getLogger(__name__)


async def serve(listener: socket.socket, projects: Projects) -> None:
    """Returns when asked to stop, by a client or by a signal."""
    stopping, loop, admission = asyncio.Event(), asyncio.get_running_loop(), Admission()
    loop.set_default_executor(ThreadPoolExecutor(CALL_THREADS, "call"))
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stopping.set)

    async def on_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            if hello := json.loads(await reader.readline() or "{}"):
                writer.write(encode({"version": __version__, "pid": os.getpid()}))
            if hello.get("stop") or (hello.get("replace") and is_older(__version__, hello["version"])):
                stopping.set()
            elif "project" in hello:
                handlers = Handlers(projects, hello["project"], bool(hello.get("admin")), hello.get("variables", {}))
                await _converse(handlers, admission, _Wire(reader, writer))
        except asyncio.CancelledError:
            pass  # The daemon is stopping; asyncio would log this as a failure.
        except Exception:
            log.exception("a connection failed")
        finally:
            writer.close()

    # With a copy, asyncio's closing of the socket leaves the original, and its file, to the caller.
    server = await asyncio.start_server(on_connection, sock=listener.dup(), limit=READ_BYTES)
    await stopping.wait()
    server.close()
    for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


class _Wire:
    """A socket in the shape of the text files that the SDK's line transport reads and writes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        framer = Framer()
        with suppress(ConnectionError):
            while data := await self._reader.read(READ_BYTES):
                for message in framer.feed(data):
                    if isinstance(message, Refusal):
                        self._writer.write(message.reply)
                    else:
                        yield message.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()


async def _converse(handlers: Handlers, admission: Admission, wire: Any) -> None:
    async def list_tools(context: object, parameters: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_declared(tool) for tool in handlers.tools.values()])

    async def call_tool(context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            async with admission.turn(handlers.root):
                text, failed = await asyncio.to_thread(handlers.call, call.name, call.arguments or {}), False
        except Exception as error:
            if not isinstance(error, CodelodeError):
                log.exception("%s failed", call.name)
            text, failed = printable(str(explained(error))), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    server: Server[Any] = Server(
        "codelode", version=__version__, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )
    async with stdio_server(wire, wire) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _declared(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.read_only, open_world_hint=tool.uses_network)
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema(), annotations=hints)
