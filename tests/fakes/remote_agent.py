"""Another team's agent, on the A2A SDK's own server."""

import asyncio
import socket

import uvicorn
from a2a.helpers.proto_helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, Part
from starlette.applications import Starlette

from tests.fakes.loopback import until


class RemoteAgent(AgentExecutor):
    def __init__(self):
        self.heard, self.keys, self.polls, self.cancelled = [], [], 0, 0
        # "task", "message", "fail" or "hang".
        self.manner, self.says = "task", "Zanzibar ran on DynamoDB for years."

    async def start(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        interface = AgentInterface(url=f"{self.url}/rpc", protocol_binding="JSONRPC", protocol_version="1.0")
        self.card = AgentCard(
            name="Theirs", version="1", capabilities=AgentCapabilities(), supported_interfaces=[interface]
        )
        handler = DefaultRequestHandler(self, InMemoryTaskStore(), self.card)
        get_task = handler.on_get_task

        async def counted(*arguments):
            self.polls += 1
            return await get_task(*arguments)

        handler.on_get_task = counted
        app = Starlette(routes=[*create_agent_card_routes(self.card), *create_jsonrpc_routes(handler, "/rpc")])
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=1))
        self._serving = asyncio.create_task(self._server._serve([listener]))
        await until(lambda: self._server.started)

    async def stop(self):
        self._server.should_exit = True
        await self._serving

    async def execute(self, context, event_queue):
        self.heard.append(context.get_user_input())
        self.keys.append(context.call_context.state["headers"].get("authorization"))
        if self.manner == "message":
            await event_queue.enqueue_event(new_text_message(self.says))
            return
        await event_queue.enqueue_event(task := new_task_from_user_message(context.message))
        await (updater := TaskUpdater(event_queue, task.id, task.context_id)).start_work()
        if self.manner == "hang":
            await asyncio.Event().wait()
        if self.manner == "fail":
            await updater.failed(new_text_message("Out of order"))
            return
        await updater.add_artifact([Part(text=self.says)])
        await updater.complete()

    async def cancel(self, context, event_queue):
        self.cancelled += 1
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()
