"""`homeroom eval` on public questions, with the embedded SmolLM3-3B.

uv run python -m benchmarks.accuracy FOLDER FILE PART [N]

FILE holds HiddenBench, GSM8K or BIG-Bench Hard questions. A seeded shuffle splits them: PART is `tune`, the first
third, or `report`, the rest, of which the first N are run. FOLDER keeps the answers, so a run can go on.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

# The sample of a larger set, so that its `report` part has 30 questions.
MOST_QUESTIONS = 45


def questions(file, part):
    text = file.read_text(encoding="utf-8")
    if file.suffix == ".json":
        whole = json.loads(text)
        rows = [example | {"canary": whole["canary"]} for example in whole["examples"]]
    else:
        rows = [json.loads(line) for line in text.splitlines()]
    sample = random.Random(7).sample(rows, min(len(rows), MOST_QUESTIONS))
    third = len(sample) // 3
    return {"tune": sample[:third], "report": sample[third:]}[part]


def main(folder, file, part, count=MOST_QUESTIONS):
    own = Path(folder).absolute() / f"{Path(file).stem}-{part}"
    own.mkdir(parents=True, exist_ok=True)
    (own / "questions.jsonl").write_text("\n".join(map(json.dumps, questions(Path(file), part))), encoding="utf-8")
    # Room for four questions at once: a processor writes a dozen replies far sooner together than in turn.
    (own / "homeroom.yaml").write_text("models: {default: {model: smollm3, context_window: 65536}}\n")
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("HOMEROOM_", "OPENAI_"))}
    variables |= {"HOMEROOM_DATABASE_URL": "sqlite:///homeroom.db"}
    command = [Path(sys.executable).with_name("homeroom"), "eval", "questions.jsonl", "--classroom", "decision"]
    return subprocess.run([*command, "--limit", str(count)], cwd=own, env=variables).returncode


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
