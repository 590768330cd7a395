"""One debate on the embedded runtime of an earlier commit, and then on this checkout's, with the same model file.

uv run python -m benchmarks.embedded COMMIT [ROUNDS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bot.app.settings import Settings
from orchestration.models.catalog import SMOLLM3, Catalog
from orchestration.models.embedded import weights

CHECKOUT = Path(__file__).parent.parent
QUESTION = "Should our six-person team move from weekly releases to continuous deployment?"


def debate(source, model, rounds):
    with tempfile.TemporaryDirectory() as folder:
        config = {
            "models": {"default": {"model": str(model), "timeout": 3600}},
            "classrooms": {"decision": {"stop_early": False, "max_rounds": rounds, "approval": "never"}},
        }
        Path(folder, "homeroom.yaml").write_text(json.dumps(config), encoding="utf-8")
        variables = {key: value for key, value in os.environ.items() if not key.startswith(("HOMEROOM_", "OPENAI_"))}
        variables |= {"PYTHONPATH": str(source), "HOMEROOM_DATABASE_URL": "sqlite:///homeroom.db"}
        command = [sys.executable, "-c", "from bot.cli.main import app; app()", "ask", QUESTION, "--json"]
        start = time.perf_counter()
        report = subprocess.run(command, cwd=folder, env=variables, stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - start, json.loads(report)["usage"]


def main(commit, rounds="2"):
    model = weights.find(Catalog({}, {"HOMEROOM_MODEL": SMOLLM3}).get("default"), Settings.load().model_cache, print)
    print("| Code | Seconds | Calls | Tokens sent | Tokens written |\n| --- | --- | --- | --- | --- |")
    times = []
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.run(["git", "archive", commit], cwd=CHECKOUT, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        for name, source in ((commit, earlier), ("This checkout", CHECKOUT)):
            seconds, usage = debate(source, model, int(rounds))
            times.append(seconds)
            figures = " | ".join(f"{usage[key]:,}" for key in ("calls", "input_tokens", "output_tokens"))
            print(f"| {name} | {seconds:.0f} | {figures} |", flush=True)
    share = times[1] / times[0]
    print(f"\n{'Met' if share <= 0.5 else 'MISSED'}: at most half the time ({share:.2f})")
    return share <= 0.5


if __name__ == "__main__":
    raise SystemExit(0 if main(*sys.argv[1:]) else 1)
