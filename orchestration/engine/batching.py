"""When a session with `over_budget: batch` turns to the provider's batch API."""

import time

from orchestration.calling.caller import Services
from orchestration.classrooms.classroom import Classroom
from orchestration.log import events
from orchestration.log.state import State
from orchestration.models.door import Door
from orchestration.modes.shared.rounds import USUAL_ROUNDS

# The longest that a provider takes for a batch.
STEP_SECONDS = 24 * 3600


def share_of_the_price(room: Classroom, door: Door) -> float | None:
    """What a batch would cost, or None where the classroom may not or cannot use them."""
    if room.over_budget != "batch" or any(agent.classroom for agent in room.agents):
        return None
    models = [door.catalog.get(name) for name in room.model_names]
    share = max((model.batch_share or 1 for model in models if not model.local), default=1)
    return share if share < 1 else None


async def is_foreseen(state: State, services: Services) -> bool:
    """By the estimate, the rest would pass the dollar cap, but fits at batch prices and under the token cap."""
    estimate, cap = state.start.estimate, state.budget
    if (
        not (share := share_of_the_price(state.classroom, services.door))
        or state.batched
        or state.start.above
        or not estimate.expected_cost
    ):
        return False
    spent = (await services.ledger.usage(state.id)).cost or 0
    rest = estimate.enough.usd - min(spent, estimate.expected_cost)
    return spent + rest * share <= cap.usd < spent + rest and estimate.enough.tokens <= cap.tokens and not state.closed


def batched(state: State) -> events.Batched:
    """Steps that run side by side share their wait."""
    limit, stops_early = state.round_limit, getattr(state.classroom, "stop_early", False)
    rounds = min(limit, max(state.round, USUAL_ROUNDS)) if stops_early else limit
    stages = len(state.classroom.agents) - len(state.contributions) if state.classroom.mode == "pipeline" else 0
    steps = 1 if state.closed else stages or rounds - state.round + 2
    return events.Batched(verdict_by=time.time() + steps * STEP_SECONDS)
