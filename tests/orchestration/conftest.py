import asyncio

import pytest

from bot.ask import Ask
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

    async def start(question="Postgres or DynamoDB for billing?", *, channel="C1", again=False, **classroom):
        """`again` keeps the last start's config and process."""
        if not again:
            configure(**classroom)
            start.homeroom = await open_app()
        homeroom = start.homeroom
        started = homeroom.plan(Ask(question), ANN, admin=False, channel=channel)
        session = await actions.start(homeroom.sessions, started)
        session.mark_shown(10**9)
        tasks.append(asyncio.create_task(runner.run(session, homeroom.services)))
        return session

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
