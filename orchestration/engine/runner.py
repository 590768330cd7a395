"""The one runner. Starting, resuming after a crash and going on after a click are all `run`."""

import asyncio
import logging
import secrets
from contextvars import ContextVar

from orchestration.calling.caller import Services
from orchestration.engine.perform import perform
from orchestration.engine.schedule import next_steps
from orchestration.log import events
from orchestration.log.state import State
from orchestration.log.steps import Step
from orchestration.models.errors import ProviderError
from orchestration.modes.registry import mode_of
from orchestration.sessions.session import Session
from orchestration.text.language import spoken
from storage.database import StorageError

logger = logging.getLogger(__name__)

# For log lines, wherever under a step they are written.
current_session: ContextVar[str] = ContextVar("current_session", default="-")


class _Wanted:
    """The steps that a state wants, by key. Each state is asked about several times."""

    _state: State | None = None

    def __call__(self, state: State) -> dict[str, Step]:
        if state is not self._state:
            self._state, self._steps = state, {step.key: step for step in next_steps(state)}
        return self._steps


async def run(session: Session, services: Services) -> None:
    """Keep exactly the wanted steps in flight, until cancelled."""
    current_session.set(session.id)
    spoken.set(session.state.language)
    in_flight: dict[str, asyncio.Task[None]] = {}
    wanted_in = _Wanted()
    async with asyncio.TaskGroup() as tasks:
        while True:
            change = session.next_change()
            wanted = wanted_in(session.state)
            for key in [key for key, task in in_flight.items() if key not in wanted or task.done()]:
                in_flight.pop(key).cancel()
            for key, step in wanted.items():
                if key not in in_flight and step.after_shown <= session.shown_seq:
                    in_flight[key] = tasks.create_task(_run_step(session, step, services, wanted_in))
                    in_flight[key].add_done_callback(lambda _: session.notify())
            await change.wait()


async def _run_step(session: Session, step: Step, services: Services, wanted_in: _Wanted) -> None:
    await services.database.right_of_way.give_way()
    result: events.Payload
    began_at = session.state.seq
    try:
        result = await perform(step, session, services)
    except ProviderError as error:
        result = events.Failed(why=str(error))
    except StorageError:
        raise
    except Exception as error:
        logger.exception("Session %s: step %s crashed", session.id, step.key)
        result = events.Failed(
            why=f"Homeroom met a fault of its own ({type(error).__name__}). Its log has the details."
        )
    finally:
        services.live.clear(session.id, step.key)

    def if_still_open(state: State) -> events.Payload | None:
        if isinstance(result, events.Batched) and state.batched:
            return None
        if isinstance(result, events.Quoting) and result.excerpts and state.last_revised > began_at:
            return None  # What it quotes may just have been erased, so it is done again.
        return mode_of(state.classroom).settle(result, state) if step.key in wanted_in(state) else None

    await session.append(if_still_open, f"{step.key}#{secrets.token_hex(4)}")
