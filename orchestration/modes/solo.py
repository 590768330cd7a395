"""The two modes with no course of their own."""

from orchestration.budgets.caps import explain
from orchestration.modes import course
from orchestration.state import State
from orchestration.steps import Profile, Step


def auto(state: State) -> list[Step]:
    """Once it has chosen, the session is in the mode of what it chose."""
    return [course.fail(explain(state.out_of_budget)) if state.out_of_budget else Profile(key="profile")]


def chat(_: State) -> list[Step]:
    """Every reply names the one agent, and an agent that is named answers in any mode."""
    return []
