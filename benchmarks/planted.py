"""Whether a fact that is planted in a long file reaches the ballots, when it is asked for in other words.

    uv run python -m benchmarks.planted FOLDER [indirect]

Each fact gets a file and a session of its own, so every index is cold. The default model writes the rephrasings, and
the local model embeds. The debate itself is scripted, with no crux or tool call, so only the first search counts.
Results and rephrasings are kept in FOLDER, and a second run goes on from there.
"""

import asyncio
import hashlib
import json
import os
import random
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.haystacks import MAKERS
from bot.app import planning
from bot.app.ask import Ask
from bot.app.family import Family
from bot.app.settings import Settings
from bot.app.wiring import open_homeroom
from orchestration.engine.searching import REPHRASING
from orchestration.evaluation.checkup import NOBODY
from orchestration.files.store import checked, save_uploads
from orchestration.log import events
from orchestration.models.catalog import Catalog
from orchestration.models.door import Door
from orchestration.models.embedded import Embedded
from orchestration.models.structured import ask_for
from orchestration.people import actions
from orchestration.text.size import estimate_tokens
from tests.fakes.loopback import until
from tests.fakes.model import KEY, FakeModel

LINES = Path(__file__).with_name("planted_facts.txt").read_text(encoding="utf-8").splitlines()
FACTS = [line.split(" | ") for line in LINES if not line.startswith("#")]
# Of the largest file of each kind: 200 pages, or 10 MB.
SHARES = (1, 0.1, 0.5, 1, 0.25)
CONFIG = {"memory": {"embeddings": "multilingual"}, "classrooms": {"decision": {"max_rounds": 1}}}


async def rephrase(door, folder, call):
    if call.kind != "rephrasing":
        return None
    kept = folder / f"{hashlib.sha256(call.prompt.encode()).hexdigest()[:16]}.json"
    if not kept.exists():
        reply, _ = await ask_for(door, REPHRASING.request(NOBODY, "default", lambda _: call.body["messages"]), dict)
        kept.write_text(json.dumps(reply))
    return json.loads(kept.read_text())


async def try_one(homeroom, model, number, way):
    kind, fact, *questions = FACTS[number]
    question, others = questions[way == "indirect"], [each[1] for each in FACTS if each[0] == kind]
    name, data = MAKERS[kind](random.Random(number), others, SHARES[number % len(SHARES)])
    file = checked(name, data)
    started = await planning.for_operator(homeroom, Ask(question, files=(file,)), events.Person(id="b", name="B"))
    model.calls.clear()
    session = await actions.start(homeroom.sessions, started, alongside=partial(save_uploads, uploads={file: data}))
    running = asyncio.create_task(Family(homeroom, session, runs=True).run())
    await until(lambda: session.state.verdict, 900)
    running.cancel()
    (read,), (searched,) = (session.state.logged(each) for each in (events.Attached, events.Searched))
    assert not searched.payload.note, searched.payload.note
    prompt = model.of("ballot")[0].prompt
    return {
        "number": number,
        "file": f"{name}, {read.payload.extent}, {len(data) / 2**20:.1f} MB",
        "reached": _letters(fact) in _letters(prompt.replace("\\n", "")),
        "ready_seconds": read.at - session.state.started_at,
        "search_seconds": searched.at - read.at,
        "tokens": estimate_tokens(prompt),
    }


def _letters(text):
    return "".join(filter(str.isalnum, text))


async def main(folder, way="reworded"):
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    kept, real, model = folder / f"{way}.jsonl", Settings.load(), FakeModel()
    results = [*map(json.loads, kept.read_text().splitlines())] if kept.exists() else []
    door = Door(Catalog({}, real.variables), Embedded(real.model_cache, print), None)
    model.script = partial(rephrase, door, folder)
    await model.start()
    os.chdir(tempfile.mkdtemp())
    Path("homeroom.yaml").write_text(json.dumps(CONFIG))
    scripted = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": KEY, "HOMEROOM_DATABASE_URL": "sqlite:///h.db"}
    async with open_homeroom(Settings(scripted | {"HOMEROOM_MODEL": "scripted"}), print) as homeroom:
        for number in range(len(results), len(FACTS)):
            results.append(await try_one(homeroom, model, number, way))
            print(results[-1], flush=True)
            with kept.open("a") as file:
                file.write(json.dumps(results[-1]) + "\n")
    await door.close()
    await model.stop()
    print(f"{sum(each['reached'] for each in results)} of {len(results)} reached the ballots.")
    for measure in ("ready_seconds", "search_seconds", "tokens"):
        values = [each[measure] for each in results]
        print(f"{measure}: {min(values):.1f} to {max(values):.1f}, median {statistics.median(values):.1f}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
