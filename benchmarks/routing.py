"""How often the default model fits the effort to a request as its label does.

uv run python -m benchmarks.routing
"""

import asyncio
from collections import Counter
from pathlib import Path
from typing import get_args

from bot.app.settings import Settings
from orchestration.engine.routing import guess
from orchestration.evaluation.checkup import NOBODY
from orchestration.log.events import Effort
from orchestration.models.catalog import Catalog
from orchestration.models.door import Door
from orchestration.models.embedded import Embedded

LINES = Path(__file__).with_name("requests.txt").read_text(encoding="utf-8").splitlines()
CONTEXTS = {
    "": "",
    "follows": "It follows an earlier answer.",
    "thread": "It comes with the earlier thread.",
    "file": "It comes with document.pdf.",
}


async def main():
    settings, efforts, outcomes = Settings.load(), list(get_args(Effort)), Counter()
    door = Door(Catalog({}, settings.variables), Embedded(settings.model_cache, print), None)
    for label, context, request in (map(str.strip, line.split("|")) for line in LINES[1:]):
        guessed = await guess(door, NOBODY, "default", request, CONTEXTS[context], efforts)
        outcomes[label, guessed] += 1
        if guessed != label:
            print(f"{guessed}, not {label}: {request}", flush=True)
    await door.close()
    for label in efforts:
        print(label, {guessed: outcomes[label, guessed] for guessed in efforts})
    print(f"{sum(outcomes[each, each] for each in efforts)} of {outcomes.total()} as labelled.")


if __name__ == "__main__":
    asyncio.run(main())
