"""The first event of a session."""

from collections.abc import Mapping
from typing import Any

from orchestration.budgets.caps import Budget
from orchestration.budgets.estimate import Given, estimate
from orchestration.classrooms import Classroom
from orchestration.events import Started
from orchestration.models.door import Door
from orchestration.text.size import estimate_tokens


def started(
    door: Door, classroom: Classroom, nested: Mapping[str, Classroom], budget: Budget, question: str, **about: Any
) -> Started:
    words, files = estimate_tokens(question + about.get("brief", "")), about.get("files", ())
    expected = estimate(door, classroom, nested, budget, Given(words, sum(file.tokens for file in files)))
    return Started(
        question=question,
        classroom=classroom,
        nested=dict(nested),
        models=models_of(door, classroom),
        budget=budget,
        estimate=expected,
        **about,
    )


def models_of(door: Door, classroom: Classroom) -> dict[str, str]:
    return {member.name: door.label(classroom.model_of(member)) for member in classroom.callers}
