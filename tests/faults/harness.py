"""Homeroom under faults. It needs Linux.

uv run python -m tests.faults.harness sqlite|postgres KILLS [SEED]

The seed fixes the dice. Where in a process each fault lands is up to the machine.
"""

import asyncio
import json
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path

from orchestration.sessions.store import Sessions
from storage import log
from storage.database import Database
from tests.fakes.loopback import until
from tests.fakes.model import KEY, FakeModel
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN
from tests.faults import checks
from tests.faults.people import People
from tests.faults.processes import Process
from tests.faults.world import MODEL_TIMEOUT, OUTPUT_LIMIT, MoodyModel, MoodySlack, unrelated_vector
from tests.postgres import running_postgres

PEOPLE, CHANNEL_CAP = 8, 130_000
FREEZE_SECONDS, KILLS_BETWEEN_OUTAGES = 8, 25
AGENTS = [{"name": name, "role": f"Argues as {name}."} for name in ("Ada", "Bo", "Cy")]
CONFIG = {
    "models": {
        "default": {"max_tokens": OUTPUT_LIMIT, "timeout": MODEL_TIMEOUT, "retries": 1},
        "vectors": {"model": "vectors", "price": {"input": 0, "output": 0}},
    },
    "memory": {"embeddings": "vectors", "min_similarity": 0.99},
    "slack": {"posts_per_second": 20, "max_sessions": 6},
    "budgets": {"channel_day": {"tokens": CHANNEL_CAP}, "month": {"tokens": 10**10}},
    "tools": {"refund": {"function": "shop:refund"}},
    "classrooms": {
        "debate": {"agents": AGENTS, "max_rounds": 3, "whiteboard": {}},
        "tight": {"agents": AGENTS, "max_rounds": 9, "stop_early": False, "budget": {"tokens": 25_000}},
        "refunds": {"agents": [AGENTS[0] | {"tools": ["refund"]}], "mode": "pipeline"},
    },
}


class Trial:
    def __init__(self, folder, postgres, seed, *, broken=False):
        self._folder, self._postgres, self._broken = folder, postgres, broken
        self._url = postgres.new_database() if postgres else f"sqlite:///{folder}/homeroom.db"
        # Someone who watches a card's double waits for ever.
        self._patience = 10 if broken else 120
        self._chance = random.Random(seed)
        self.counts = Counter()
        self._slack = MoodySlack(random.Random(seed + 1), self.counts)
        self._model = FakeModel()
        self._model.script = self._mood = MoodyModel(random.Random(seed + 2), self.counts)
        self._model.vector_of = unrelated_vector
        self._people = People(self._slack, random.Random(seed + 3))
        self._processes, self._spared, self._outages, self._breaches = [], set(), [], []

    async def run(self, kills):
        """Returns the breaches."""
        await self._start()
        try:
            async with asyncio.TaskGroup() as tasks:
                people = [tasks.create_task(self._people.keep_asking()) for _ in range(PEOPLE)]
                others = [tasks.create_task(self._supervise()), tasks.create_task(self._slack.misbehave())]
                outages = tasks.create_task(self._cause_outages(kills))
                await self._kill(kills)
                await outages
                # On a busy machine, no process may have lived long enough to post.
                await until(lambda: self._slack.has_lost_a_post)
                self._slack.calm = self._mood.calm = True
                await asyncio.wait(people, timeout=self._patience)
                breaches = await self._check()
                for task in (*people, *others):
                    task.cancel()
        finally:
            for process in self._processes:
                process.kill()
            await self._slack.stop()
            await self._model.stop()
        return breaches

    async def _start(self):
        await self._slack.start()
        await self._model.start()
        (self._folder / "homeroom.yaml").write_text(json.dumps(CONFIG))
        (self._folder / "refunds").touch()
        shutil.copy(Path(__file__).parents[1] / "fakes/shop.py", self._folder)
        variables = {
            "HOMEROOM_DATABASE_URL": self._url,
            "XDG_DATA_HOME": str(self._folder),
            "SLACK_API_URL": self._slack.url,
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "OPENAI_BASE_URL": self._model.url,
            "OPENAI_API_KEY": KEY,
            "HOMEROOM_MODEL": "small",
        }
        roles = ["serve", "serve", "worker", "worker"] if self._postgres else ["serve"]
        self._processes = [Process(role, self._folder, variables, self._broken) for role in roles]

    async def _supervise(self):
        """As a service manager would."""
        while True:
            for process in self._processes:
                if not process.alive:
                    # 2 is for a start during an outage.
                    if process.exit_code not in (None, 0, 2, -signal.SIGKILL, -signal.SIGTERM):
                        self._breaches.append(f"{process.role} crashed with {process.exit_code}")
                    process.start()
            await asyncio.sleep(0.05)

    async def _kill(self, kills):
        while self.counts["kills"] < kills:
            await asyncio.sleep(self._chance.uniform(0, 2 if self._postgres else 3))
            if targets := [process for process in self._processes if process.alive and process not in self._spared]:
                self._chance.choice(targets).kill()
                self.counts["kills"] += 1

    async def _cause_outages(self, kills):
        kinds = [
            self._freeze,
            self._fill_the_disk,
            self._stop_gently,
            *([self._restart_the_database] if self._postgres else []),
        ]
        total = max(len(kinds), kills // KILLS_BETWEEN_OUTAGES)
        for number in range(total):
            await until(lambda number=number: self.counts["kills"] >= kills * (number + 1) // (total + 1), 600)
            self._spared = {victim := self._chance.choice(self._processes)}
            await asyncio.sleep(2)  # For it to start, and take work.
            await until(lambda victim=victim: victim.alive)
            start = time.time()
            await kinds[number % len(kinds)](victim)
            self._outages.append((start, time.time() + 1))
            await asyncio.sleep(2)  # For it to show what it does next.
            self._spared = set()

    async def _freeze(self, victim):
        self.counts["freezes"] += 1
        victim.freeze()
        await asyncio.sleep(FREEZE_SECONDS)
        victim.thaw()

    async def _stop_gently(self, victim):
        self.counts["SIGTERMs"] += 1
        pid = victim.pid
        victim.terminate()
        try:
            await until(lambda: victim.pid != pid, 30)
        except TimeoutError:
            self._breaches.append(f"{victim.role} did not stop on SIGTERM")

    async def _fill_the_disk(self, victim):
        self.counts["full disks"] += 1
        if self._postgres:
            await asyncio.to_thread(self._postgres.refuse_writes)
            await asyncio.sleep(2)
            await asyncio.to_thread(lambda: (self._postgres.crash(), self._postgres.start()))
            return
        before = resource.prlimit(pid := victim.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        await asyncio.sleep(2)
        with suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, before)

    async def _restart_the_database(self, _):
        self.counts["database restarts"] += 1
        await asyncio.to_thread(self._postgres.crash)
        await asyncio.sleep(1)
        await asyncio.to_thread(self._postgres.start)

    async def _check(self):
        database, slack = Database(self._url), self._slack

        async def all_settled():
            return not await database.read(log.unsettled)

        with suppress(TimeoutError):
            await until(all_settled, self._patience / 4)
        await asyncio.sleep(1)  # For the last echoes.
        cases, unsettled = [case for case in self._people.cases if case.card], await database.read(log.unsettled)
        sessions = {case.number: await Sessions(database).get(case.session) for case in cases}
        await database.close()
        refunds = (self._folder / "refunds").read_text().split()
        breaches = [f"case {case.number} never got a card" for case in self._people.cases if not case.card]
        breaches += [*self._breaches, *checks.no_message_is_doubled(slack, self.counts)]
        breaches += checks.no_fault_was_unforeseen((self._folder / "log").read_text(errors="replace"))
        breaches += checks.no_cap_was_passed(cases, sessions, self._mood.billed, CHANNEL_CAP)
        for case in cases:
            session = sessions[case.number]
            found = [
                *checks.nothing_acknowledged_is_lost(case, session, self._outages),
                *checks.each_press_counts_once(case, session, self._outages),
                *checks.messages_are_whole_and_in_order(case, session, slack),
                *checks.no_call_ran_twice_or_unapproved(case, session, refunds),
                *checks.nothing_is_stuck(case, session, slack, unsettled),
            ]
            breaches += [f"case {case.number} ({session.id}): {breach}" for breach in found]
            self.counts[f"sessions ended by {session.state.stop_reason}"] += 1
        self.counts.update(sessions=len(cases), messages=len(slack.messages), refunds=len(refunds))
        # A process can be killed before it has stored a 429.
        return breaches + [each for each in slack.violations + self._model.violations if "Retry-After" not in each]


def main(kind, kills, seed="1"):
    folder = Path(tempfile.mkdtemp(prefix="homeroom-faults-"))
    with running_postgres() if kind == "postgres" else nullcontext() as postgres:
        trial = Trial(folder, postgres, int(seed))
        breaches = asyncio.run(trial.run(int(kills)))
    print(", ".join(f"{count:,} {name}" for name, count in sorted(trial.counts.items())))
    print("\n".join(breaches) or "No breaches.", f"The processes' log is {folder}/log", sep="\n")
    return bool(breaches)


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
