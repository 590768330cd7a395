"""How well and how fast a channel's memory is searched, on the real embedding model.

uv run python -m benchmarks.recall
"""

import asyncio
import random
import statistics
import tempfile
import time
from itertools import product
from pathlib import Path

from bot.app.settings import Settings
from bot.app.wiring import open_homeroom
from orchestration.memory.channel import SEARCH_MARGIN
from orchestration.models.ledger import Payer
from orchestration.text.words import is_chinese
from storage.tables import MemoryRow

CHANNEL, LARGE = "C1", 10_000
COLUMNS = {"paraphrases": 2, "distant paraphrases": 3}
LEAST_FOUND, MOST_MILLISECONDS = 0.9, 200


def memory(memory_id, question, decision, **more):
    summary = f"The panel advised: {decision}\nVote: Yes 3, No 1"
    filed = {"channel": CHANNEL, "kind": "session", "version": 1, "at": 0, "week": "", "month": ""}
    return MemoryRow(id=memory_id, title=question, decision=decision, summary=summary, **filed, **more)


async def measure(homeroom, cases):
    async def search(text, margin=SEARCH_MARGIN):
        return await homeroom.memory.search(CHANNEL, text, 3, Payer("recall", "benchmark"), margin)

    rows = [memory(question, question, decision) for question, decision, *_ in cases]
    await homeroom.database.write(lambda transaction: transaction.add_all(rows))
    met = True
    for (kind, column), (language, chinese) in product(COLUMNS.items(), (("English", False), ("Chinese", True))):
        own = [case for case in cases if is_chinese(case[0]) == chinese]
        found = sum([case[0] in [row.id for row in await search(case[column])] for case in own])
        given = [[row.id == case[0] for row in await search(case[column], 0)] for case in own]
        right, others = sum(map(any, given)), sum(each.count(False) for each in given)
        met &= min(found, right) / len(own) >= LEAST_FOUND or kind == "distant paraphrases"
        print(f"{language} {kind}, of {len(own)}: top three {found}; given to a session {right}, and {others} others")

    # The time does not depend on what the vectors hold, so the filler's are random. Its text has a real size.
    (sample,), chance = await homeroom.memory.get(CHANNEL, [cases[0][0]]), random.Random(1)
    filler = [
        memory(str(n), "?" * 80, "." * 600, embedder=sample.embedder, vector=chance.randbytes(len(sample.vector)))
        for n in range(LARGE - len(cases))
    ]
    await homeroom.database.write(lambda transaction: transaction.add_all(filler))
    times = []
    for _, _, again, _ in cases:
        start = time.perf_counter()
        await search(again)
        times.append((time.perf_counter() - start) * 1000)
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{LARGE:,} summaries: median {median:.0f} ms, 95th percentile {slow:.0f} ms, embedding the query included")
    return met and slow < MOST_MILLISECONDS


async def main():
    lines = Path(__file__).with_name("recall_questions.txt").read_text(encoding="utf-8").splitlines()
    cases = [line.split(" | ") for line in lines if not line.startswith("#")]
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings({"HOMEROOM_DATABASE_URL": f"sqlite:///{folder}/benchmark.db"})
        async with open_homeroom(settings, print) as homeroom:
            return await measure(homeroom, cases)


if __name__ == "__main__":
    raise SystemExit(0 if asyncio.run(main()) else "A target was missed.")
