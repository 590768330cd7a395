"""Function tools, and the same as an MCP server: `python shop.py`, or `python shop.py PORT` for HTTP."""

import asyncio
import os
import sys
from pathlib import Path


async def refund(order: int, reason: str = "") -> str:
    """Refunds an order."""
    with Path("refunds").open("a") as made:
        made.write(f"{order}\n")
    while Path("hang").exists():
        await asyncio.sleep(0.01)
    return f"Order {order} is refunded."


def stock(item: str) -> dict:
    """Counts an item."""
    return {"tea": {"count": 7}, "rice": {"log": "grain " * 5000}}[item]


def environment() -> str:
    return " ".join(os.environ)


def die() -> str:
    os._exit(1)


if __name__ == "__main__":
    from mcp.server import MCPServer

    server = MCPServer("shop")
    for function in (refund, stock, environment, die):
        server.tool()(function)
    server.run(*(["streamable-http"] if sys.argv[1:] else []), **({"port": int(sys.argv[1])} if sys.argv[1:] else {}))
