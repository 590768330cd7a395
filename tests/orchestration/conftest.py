import asyncio
from functools import partial

import pytest

from bot.app import planning
from bot.app.ask import Ask
from bot.app.family import Family
from orchestration.files.store import checked, save_uploads
from orchestration.log import events
from orchestration.people import actions
from tests.fakes.loopback import until

ANN, BEN = events.Person(id="UANN", name="Ann"), events.Person(id="UBEN", name="Ben")
FAMILIES = {}


async def rest(session):
    """The state once the session, with all that are nested in it, has ended or needs a person."""
    await until(lambda: FAMILIES[session.id].at_rest)
    return session.state


def turns_in(state, round_number):
    return [turn for turn in state.payloads(events.Spoke) if turn.round == round_number]


async def child_of(session, agent):
    def find():
        return next(
            (
                s
                for s in FAMILIES[session.id].sessions.values()
                if [a.member for a in s.state.start.above][-1:] == [agent]
            ),
            None,
        )

    return await until(find)


def attend(homeroom, session):
    """Run it as the terminal does, whatever its channel."""
    FAMILIES[session.id] = family = Family(homeroom, session, runs=True)
    return asyncio.create_task(family.run())


@pytest.fixture
async def begin(model, configure, open_app):
    """Start a session on the real runner, door and database."""
    tasks = []

    async def start(
        question="Postgres or DynamoDB for billing?", *, channel="C1", again=False, files=None, brief="", **classroom
    ):
        """`again` keeps the last start's config and process."""
        if not again:
            configure(**classroom)
            start.homeroom = await open_app()
        homeroom = start.homeroom
        uploads = {await asyncio.to_thread(checked, *each): each[1] for each in (files or {}).items()}
        ask, directory = Ask(question, files=tuple(uploads)), await homeroom.directory(channel)
        started = planning.plan(homeroom, directory, ask, ANN, admin=False, channel=channel, brief=brief)
        session = await actions.start(homeroom.sessions, started, alongside=partial(save_uploads, uploads=uploads))
        tasks.append(attend(homeroom, session))
        return session

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    FAMILIES.clear()
