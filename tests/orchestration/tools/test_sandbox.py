import asyncio
import os
from pathlib import Path

import psutil
import pytest

from orchestration.tools.sandbox import Sandbox
from orchestration.tools.sandbox.job import Job
from orchestration.tools.sources import SandboxOptions
from orchestration.tools.tool import ToolError
from tests.conftest import AGENTS, SHOP
from tests.fakes.loopback import until
from tests.fakes.model import calling
from tests.orchestration.conftest import rest

jail_only = pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)


@pytest.fixture(params=["bubblewrap", "monty"])
async def backend(request):
    """The `sandbox` options that lead to it."""
    if request.param == "monty":
        return {"python": "no-such-python"}
    if isinstance(why := await Sandbox(SandboxOptions()).backend(), str):
        pytest.skip(why)
    return {}


@pytest.fixture
def run(backend):
    async def run(code, files=None, **options):
        return await Sandbox(SandboxOptions(**backend, **options)).run(Job(code, files or {}, None))

    return run


async def test_files_go_in_and_out_intact(run):
    data = "\ufeff类别;数\r\n茶;1,5\r\n".encode()
    code = "from pathlib import Path\nPath('out.csv').write_bytes(Path('数据.csv').read_bytes())\nprint('完成')"
    output = await run(code, {"数据.csv": data})
    assert (output.text, output.files) == ("完成\n", {"out.csv": data})


async def test_an_error_is_trimmed_to_the_script(run):
    with pytest.raises(ToolError) as failure:
        await run("import json\nprint('so far')\njson.loads('{')")
    assert "line 3" in str(failure.value) and "so far" in str(failure.value) and "decoder.py" not in str(failure.value)


async def test_code_reads_no_secret_and_writes_no_host_file(run, folder, monkeypatch):
    (folder / ".env").write_text("KEY=planted")
    monkeypatch.setenv("PLANTED", "planted")
    assert "planted" not in (await run("import os\ntry:\n    print(os.environ)\nexcept RuntimeError:\n    pass")).text
    for path in (folder / ".env", Path(__file__), f"/proc/{os.getpid()}/environ"):
        with pytest.raises(ToolError, match=r"FileNotFoundError|PermissionError"):
            await run(f"print(open({str(path)!r}).read())")
    with pytest.raises(ToolError):
        await run(f"open({str(folder / 'made')!r}, 'w').write('x')")
    assert not (folder / "made").exists()


async def test_code_cannot_reach_a_listener(run):
    reached = []
    async with await asyncio.start_server(lambda *_: reached.append(1), "127.0.0.1", 0) as server:
        with pytest.raises(ToolError, match=r"ConnectionRefusedError|socket"):
            await run(f"import socket\nsocket.create_connection({server.sockets[0].getsockname()})")
    assert not reached


@pytest.mark.parametrize(
    ("code", "options", "kind"),
    [
        ("while True: pass", {"timeout": 1}, "Timeout"),
        ("x = 'a' * 400_000_000", {"memory_mb": 200}, "MemoryError"),
        ("for n in range(11): open(f'{n}.txt', 'w').write('x')", {}, "TooMuchOutput"),
        ("for _ in range(300): print('x' * 100_000)", {}, "OSError|MemoryError"),
        ("import os\nos.fork()", {}, "PermissionError|AttributeError"),
    ],
)
async def test_limits(run, code, options, kind):
    with pytest.raises(ToolError) as failure:
        await run(code, **options)
    assert any(each in failure.value.kind for each in kind.split("|"))


@jail_only
async def test_nothing_outlives_its_run(run):
    def alive():
        return [each for each in psutil.process_iter(["name"]) if each.info["name"] == "outlived"]

    code = "import ctypes, signal, time\nctypes.CDLL(None).prctl(15, b'outlived')\n"
    code += "signal.signal(15, signal.SIG_IGN)\ntime.sleep(600)"
    running = asyncio.create_task(run(code))
    await until(alive)
    running.cancel()
    await asyncio.wait([running])
    await until(lambda: not alive())


async def test_code_calls_only_the_safe_tools_of_its_agent(begin, model, shop, backend):
    code = """
print(call_tool("stock", item="tea"))
for name in ("refund", "other"):
    try:
        call_tool(name, order=1)
    except RuntimeError as error:
        print(error)
"""
    model.script = lambda call: None if call.results else calling(("python", {"code": code}))
    agent = AGENTS[0] | {"tools": ["python", "stock", "refund"]}
    tools = SHOP | {"other": SHOP["refund"] | {"safe": True}}
    state = await rest(await begin(mode="pipeline", agents=[agent], tools=tools, sandbox=backend))
    assert all(part in model.calls[-1].results[0] for part in ('"count": 7', "NeedsApproval", "NotGranted"))
    assert not shop() and state.tool_records[0].inner == ["stock"]


async def test_a_file_left_open_is_whole_and_no_name_is_lost(run):
    code = "def f(): pass\nout = open('a;b.txt', 'w')\nout.write('one')\nopen('a_b.txt', 'w').write('two')"
    assert sorted((await run(code)).files.values()) == [b"one", b"two"]
