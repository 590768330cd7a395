"""Four agents in a debate, in each system. `benchmarks.peers` runs this: SYSTEM URL ROUNDS SESSIONS."""

import asyncio
import json
import resource
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, TypedDict

QUESTION = "Postgres or DynamoDB for billing?"
ROLES = {name: f"You are {name}. Argue in 120 words." for name in ("Ada", "Bo", "Cy", "Di")}


@asynccontextmanager
async def bare(url, folder):
    from openai import AsyncOpenAI

    async def debate(rounds):
        history = [{"role": "user", "content": QUESTION}]
        for _ in range(rounds):
            for name, role in ROLES.items():
                reply = await client.chat.completions.create(
                    model="m", messages=[{"role": "system", "content": role}, *history]
                )
                history.append({"role": "user", "content": f"{name}: {reply.choices[0].message.content}"})

    async with AsyncOpenAI(base_url=url, api_key="none") as client:
        yield debate


@asynccontextmanager
async def autogen(url, folder):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.teams import RoundRobinGroupChat
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    abilities = dict.fromkeys(("vision", "function_calling", "json_output", "structured_output"), False)
    client = OpenAIChatCompletionClient(
        model="m", base_url=url, api_key="none", model_info=abilities | {"family": "unknown"}
    )

    async def debate(rounds):
        agents = [AssistantAgent(name, client, system_message=role) for name, role in ROLES.items()]
        await RoundRobinGroupChat(agents, max_turns=4 * rounds).run(task=QUESTION)

    yield debate
    await client.close()


@asynccontextmanager
async def langgraph(url, folder):
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph import END, START, StateGraph
    from langgraph.graph.message import add_messages

    class State(TypedDict):
        messages: Annotated[list, add_messages]
        turns: int

    def speaker(name):
        async def speak(state):
            reply = await model.ainvoke([("system", ROLES[name]), *state["messages"]])
            return {"messages": [("user", f"{name}: {reply.content}")]}

        return speak

    model, graph, names = ChatOpenAI(model="m", base_url=url, api_key="none"), StateGraph(State), list(ROLES)
    graph.add_sequence([(name, speaker(name)) for name in names]).add_edge(START, names[0])
    graph.add_conditional_edges(names[-1], lambda state: END if len(state["messages"]) > state["turns"] else names[0])

    async def debate(rounds):
        config = {"configurable": {"thread_id": str(id(asyncio.current_task())) + str(rounds)}, "recursion_limit": 1000}
        await compiled.ainvoke({"messages": [("user", QUESTION)], "turns": 4 * rounds}, config)

    async with AsyncSqliteSaver.from_conn_string(f"{folder}/langgraph.db") as saver:
        compiled = graph.compile(checkpointer=saver)
        yield debate


@asynccontextmanager
async def homeroom(url, folder, stop_early=False):
    from bot.app import planning
    from bot.app.ask import Ask
    from bot.app.settings import Settings
    from bot.app.wiring import open_homeroom
    from orchestration.engine import runner
    from orchestration.log import events
    from orchestration.people import actions

    agents = [{"name": name, "role": role} for name, role in ROLES.items()]
    # With a whiteboard, turns carry claims. The brief is evidence for them to cite.
    keys = {"stop_early": stop_early, "approval": "never", "budget": {"usd": 20}, "whiteboard": {}}
    config = {
        "models": {"default": {"max_in_flight": 1000}},
        "budgets": {"month": {"usd": 10_000}},
        "classrooms": {"decision": {"agents": agents, **keys}},
    }
    (folder / "homeroom.yaml").write_text(json.dumps(config))
    variables = {"OPENAI_BASE_URL": url, "HOMEROOM_MODEL": "m", "HOMEROOM_CONFIG": f"{folder}/homeroom.yaml"}

    async def debate(rounds):
        plan = await planning.for_operator(
            app, Ask(QUESTION, rounds=rounds), events.Person(id="benchmark", name="Benchmark")
        )
        session = await actions.start(app.sessions, plan.model_copy(update={"brief": "We are four engineers."}))
        session.mark_shown(sys.maxsize)
        running = asyncio.create_task(runner.run(session, app.services))
        while session.state.status == "running":
            await session.next_change().wait()
        running.cancel()
        assert session.state.verdict.reasons, session.state.failure
        assert stop_early or len(session.state.turns) == 4 * rounds
        assert all(turn.payload.claims and turn.payload.cites for turn in session.state.turns)
        return session.state

    async with open_homeroom(
        Settings(variables | {"HOMEROOM_DATABASE_URL": f"sqlite:///{folder}/homeroom.db"}), print
    ) as app:
        yield debate


async def measure(system, url, rounds, sessions):
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as other:
        parts = url.split("/")
        # One round first, uncounted, so that no system pays for its imports.
        async with system("/".join([*parts[:3], "0", "_", "v1"]), Path(other)) as debate:
            await debate(1)
        async with system(url, Path(scratch)) as debate:
            cpu, start = time.process_time(), time.perf_counter()
            await asyncio.gather(*(debate(rounds) for _ in range(sessions)))
            figures = {"cpu": time.process_time() - cpu, "seconds": time.perf_counter() - start}
        stored = sum(file.stat().st_size for file in Path(scratch).glob("*.db*") if file.is_file())
    return figures | {"stored": stored, "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


if __name__ == "__main__":
    systems = {each.__name__: each for each in (bare, autogen, langgraph, homeroom)}
    print(json.dumps(asyncio.run(measure(systems[sys.argv[1]], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])))))
