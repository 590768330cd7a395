"""Homeroom as others install it: away from the checkout, and with none of its extras."""

import asyncio
import json
import shutil
import subprocess
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path

import pytest

from tests.conftest import AGENTS
from tests.fakes.model import calling

pytestmark = pytest.mark.external
CHECKOUT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    place = tmp_path_factory.mktemp("installed")

    def uv(*arguments):
        subprocess.run(["uv", "--quiet", *arguments], cwd=CHECKOUT, check=True)

    uv("build", "--wheel", "--out-dir", place)
    uv("venv", place / "venv")
    # From the checkout, uv holds the install to the tested versions.
    uv("pip", "install", "--no-compile-bytecode", "--python", place / "venv", next(place.glob("*.whl")))
    return place / "venv/bin/homeroom"


async def test_the_wheel_debates_and_names_each_extra_that_it_lacks(command, model, configure, monkeypatch):
    async def run(*arguments, **variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            process = await asyncio.create_subprocess_exec(command, *arguments, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
        return b"".join(await process.communicate()).decode()

    report = json.loads(await run("ask", "Postgres or DynamoDB?", "--classroom", "decision", "--yes", "--json"))
    assert (report["status"], report["verdict"]["option"]) == ("finished", "Postgres")
    install = f"uv pip install --python {command.with_name('python')}"
    said = await run("sessions", HOMEROOM_DATABASE_URL="postgresql://127.0.0.1/none", COLUMNS="500")
    assert install in said and "psycopg[binary]" in said and "matplotlib" not in said
    said = await run("estimate", OTEL_EXPORTER_OTLP_ENDPOINT=model.url, COLUMNS="500")
    assert install in said and "opentelemetry-sdk" in said
    assert shutil.which("bwrap"), "Charts need bubblewrap. Install it."
    configure(mode="pipeline", agents=[AGENTS[0] | {"tools": ["python"]}])
    model.script = lambda call: None if call.results else calling(("python", {"code": "import matplotlib.pyplot"}))
    report = json.loads(await run("ask", "Chart it", "--yes", "--json"))
    assert any("uv pip install" in caveat and "'matplotlib" in caveat for caveat in report["verdict"]["caveats"])
