import asyncio

import pytest

from orchestration import actions, events, runner
from orchestration.modes import next_steps
from tests.fakes.loopback import until

ANN, BEN = events.Person(id="UANN", name="Ann"), events.Person(id="UBEN", name="Ben")


async def rest(session):
    """The state once the session has ended or needs a person."""
    await until(lambda: not next_steps(session.state))
    return session.state


@pytest.fixture
async def begin(model, configure, open_app):
    """Start a session on the real runner, door and database."""
    tasks = []

    async def start(question="Postgres or DynamoDB for billing?", **classroom):
        configure(**classroom)
        homeroom = start.homeroom = await open_app()
        name, room = homeroom.config.classroom_named(None)
        models = homeroom.models_of(room)
        started = events.Started(
            by=ANN, question=question, classroom_name=name, classroom=room, models=models, channel="C1"
        )
        session = await actions.start(homeroom.sessions, started)
        session.mark_shown(10**9)
        tasks.append(asyncio.create_task(runner.run(session, homeroom.door)))
        return session

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
