"""Speak MCP on standard input and output, through the official SDK."""

import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from console.agents.relay import TOOLS, Relay
from engine.agents.replies import text_of
from engine.core.agent import MCP


def serve(run: Path | None, instructions: str) -> None:
    """Until the client closes its input."""
    relay = Relay(run)

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.schema,
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool.only_reads, open_world_hint=False
                    ),
                )
                for tool in TOOLS.values()
            ]
        )

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        reply = await anyio.to_thread.run_sync(
            relay.call, params.name, params.arguments or {}, _name(context), abandon_on_cancel=True
        )
        content = types.TextContent(text=text_of(reply))
        return types.CallToolResult(content=[content], is_error="error" in reply)

    server = Server(
        "benchside",
        version=version("benchside"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def on_stdio() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(on_stdio)


def _name(context: ServerRequestContext[Any]) -> str:
    """The client's own word, behind a prefix so that it cannot pass for an operator."""
    given = context.session.client_params
    name = re.sub(r"[^\w.-]+", "-", given.client_info.name[:60], flags=re.ASCII) if given else ""
    return f"{MCP}:{name}" if name else MCP
