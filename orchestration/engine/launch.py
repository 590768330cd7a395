"""The first event of a session."""

from collections.abc import Mapping
from typing import Any

from orchestration.classrooms.budgets import Budget
from orchestration.classrooms.classroom import Classroom
from orchestration.engine.estimate import Given, estimate
from orchestration.log.events import Started
from orchestration.models.door import Door
from orchestration.text.size import estimate_tokens

# However many there are, files are given whole or searched within about this.
MOST_FILE_TOKENS = 8000


def started(
    door: Door, classroom: Classroom, nested: Mapping[str, Classroom], budget: Budget, question: str, **about: Any
) -> Started:
    words, files = estimate_tokens(question + about.get("brief", "")), about.get("files", ())
    expected = estimate(
        door, classroom, nested, budget, Given(words, min(sum(file.tokens for file in files), MOST_FILE_TOKENS))
    )
    return Started(
        question=question,
        classroom=classroom,
        nested=dict(nested),
        models=door.labels(classroom),
        budget=budget,
        estimate=expected,
        **about,
    )
