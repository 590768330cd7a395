"""`homeroom eval` on public questions and on generated clue puzzles, with Granite 3.1 1B-A400M.

uv run python -m benchmarks.accuracy FOLDER SET N [FILE]

SET is gsm8k or bbh, each with its FILE, or clues. FOLDER keeps the model and the answers, so a run can go on.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks import granite_experts

REPO = "ibm-granite/granite-3.1-1b-a400m-instruct"
AGENTS = {
    "Solver": "Works the problem through step by step.",
    "Checker": "Tests each possible answer against every fact given.",
    "Skeptic": "Looks for the slip in the obvious answer.",
}
THINGS = ("key", "ticket", "ring", "map", "coin", "letter")
PLACES = ("attic", "cellar", "garage", "garden", "kitchen", "library", "office", "shed")


def clue_puzzle(chance):
    """Each agent can rule out one of four places, so only all three clues together give the answer."""
    thing, places = chance.choice(THINGS), chance.sample(PLACES, 4)
    right = chance.randrange(4)
    options = "\n".join(f"({letter}) the {place}" for letter, place in zip("ABCD", places, strict=True))
    wrong = chance.sample([place for place in places if place != places[right]], 3)
    return {
        "question": f"The {thing} is in exactly one of four places. Each member has one true clue. "
        f"Where is the {thing}?\nOptions:\n{options}",
        "answer": f"({'ABCD'[right]})",
        "briefings": [f"The {thing} is not in the {place}." for place in wrong],
    }


def questions(name, file):
    chance = random.Random(7)
    if name == "clues":
        return [clue_puzzle(chance) for _ in range(300)]
    text = Path(file).read_text(encoding="utf-8")
    if name == "bbh":
        whole = json.loads(text)
        rows = [example | {"canary": whole["canary"]} for example in whole["examples"]]
    else:
        rows = [json.loads(line) for line in text.splitlines()]
    return chance.sample(rows, len(rows))


def main(folder, name, count, file=None):
    model, own = Path(folder).absolute() / f"{Path(REPO).name}.gguf", Path(folder).absolute() / name
    own.mkdir(parents=True, exist_ok=True)
    if not model.exists():
        granite_experts.convert(
            {part: Path(hf_hub_download(REPO, part)) for part in granite_experts.SOURCE_FILES}, model
        )
    (own / "questions.jsonl").write_text("\n".join(map(json.dumps, questions(name, file))), encoding="utf-8")
    agents = [{"name": agent, "role": role} for agent, role in AGENTS.items()]
    config = {
        "models": {"default": {"model": str(model), "context_window": 4096, "max_tokens": 800, "timeout": 3600}},
        "classrooms": {"quiz": {"agents": agents, "max_rounds": 2}},
    }
    (own / "homeroom.yaml").write_text(json.dumps(config), encoding="utf-8")
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("HOMEROOM_", "OPENAI_"))}
    command = [Path(sys.executable).with_name("homeroom"), "eval", "questions.jsonl", "--classroom", "quiz"]
    variables["HOMEROOM_DATABASE_URL"] = "sqlite:///homeroom.db"
    return subprocess.run([*command, "--limit", count], cwd=own, env=variables).returncode


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
