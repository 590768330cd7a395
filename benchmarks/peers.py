"""Homeroom beside its peers, on one loopback model in one run. Each measure has a process of its own.

uv run --with autogen-agentchat --with "autogen-ext[openai]" --with langgraph --with langgraph-checkpoint-sqlite \\
  --with langchain-openai python -m benchmarks.peers
"""

import asyncio
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

from benchmarks import systems
from benchmarks.model import running_model
from orchestration.log.events import Balloted, Concluded

SYSTEMS = ("bare", "autogen", "langgraph", "homeroom")
LENGTHS = (5, 20, 50)
TRIES = 5


def run(system, model, rounds, delay=0, sessions=1):
    name = system if sessions == 1 else "_"
    command = [
        sys.executable,
        "-m",
        "benchmarks.systems",
        system,
        f"{model}/{delay}/{name}/v1",
        str(rounds),
        str(sessions),
    ]
    figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    if sessions == 1:
        with urlopen(f"{model}/{name}/counts") as counts:
            figures |= json.load(counts)
    return figures


async def calls_in_a_row(model, delay=1):
    """Before the first lean and before the verdict, when the count is clear and a debate may stop early."""
    with tempfile.TemporaryDirectory() as folder:
        async with systems.homeroom(f"{model}/{delay}/_/v1", Path(folder), stop_early=True) as debate:
            await debate(1)  # Uncounted, for the imports.
            state = await debate(6)
    return [(state.logged(kind)[0].at - state.started_at) / delay for kind in (Balloted, Concluded)]


def main():
    with running_model() as model:
        # The systems take turns, so that a slow minute on the machine does not fall on one of them.
        tries = [{(s, n): run(s, model, n) for n in LENGTHS for s in SYSTEMS} for _ in range(TRIES)]
        alone = {s: {n: min((each[s, n] for each in tries), key=lambda f: f["cpu"]) for n in LENGTHS} for s in SYSTEMS}
        slow = {system: run(system, model, 6, delay=0.5) for system in SYSTEMS}
        many = {system: run(system, model, 5, delay=0.5, sessions=200) for system in SYSTEMS}
        lean, verdict = asyncio.run(calls_in_a_row(model))
    turn = {s: {n: alone[s][n]["cpu"] * 1000 / (4 * n) for n in LENGTHS} for s in SYSTEMS}
    sent = {s: {n: alone[s][n]["characters"] for n in LENGTHS} for s in SYSTEMS}
    rows = {
        "CPU ms a turn at 5 / 20 / 50 rounds": lambda s: " / ".join(f"{ms:.1f}" for ms in turn[s].values()),
        "Seconds to the end of 6 rounds, at 0.5 s a call": lambda s: f"{slow[s]['seconds']:.1f}",
        "Million prompt characters at 20 / 50 rounds": lambda s: " / ".join(
            f"{sent[s][n] / 1e6:.2f}" for n in (20, 50)
        ),
        "The same, with cached ones at a tenth": lambda s: " / ".join(
            f"{(sent[s][n] - 0.9 * alone[s][n]['cached']) / 1e6:.2f}" for n in (20, 50)
        ),
        "MB stored after 50 rounds": lambda s: f"{alone[s][50]['stored'] / 1e6:.2f}",
        "200 sessions at once: CPU s, MiB": lambda s: f"{many[s]['cpu']:.1f}, {many[s]['memory']:.0f}",
    }
    print(f"| Measure | {' | '.join(SYSTEMS)} |\n|{' --- |' * 5}")
    for measure, cell in rows.items():
        print(f"| {measure} | {' | '.join(map(cell, SYSTEMS))} |")
    ours, seconds = turn["homeroom"], slow["homeroom"]["seconds"]
    # The framing, six rounds, two summaries and the verdict.
    chain = 10 * 0.5
    targets = {
        "CPU under LangGraph": all(ours[n] < turn["langgraph"][n] for n in LENGTHS),
        "CPU under AutoGen at 50": ours[50] < turn["autogen"][50],
        "CPU within 1.1x of AutoGen at 20": ours[20] <= 1.1 * turn["autogen"][20],
        "CPU at 50 within 1.2x of its own at 5": ours[50] <= 1.2 * ours[5],
        "Half the peers' time": seconds <= 0.5 * min(slow[s]["seconds"] for s in SYSTEMS[:3]),
        "Within 1.1x of its chain of calls": seconds <= 1.1 * chain,
        f"A lean after 2 calls in a row ({lean:.1f})": lean < 2.5,
        f"A clear verdict after at most 4 ({verdict:.1f})": verdict < 4.5,
        "Prompts at most 1/3 and 1/8": sent["homeroom"][20] <= sent["bare"][20] / 3
        and sent["homeroom"][50] <= sent["bare"][50] / 8,
        "At most 1 MB stored": alone["homeroom"][50]["stored"] <= 1e6,
        "200 sessions on less CPU than LangGraph": many["homeroom"]["cpu"] < many["langgraph"]["cpu"],
        "200 sessions in 250 MiB": many["homeroom"]["memory"] <= 250,
    }
    print("\n" + "\n".join(f"{'Met' if met else 'MISSED'}: {target}" for target, met in targets.items()))
    return all(targets.values())


if __name__ == "__main__":
    raise SystemExit(0 if main() else 1)
