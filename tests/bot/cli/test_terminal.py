import asyncio
import json
import os
import re

import pytest
from markdown_it import MarkdownIt

from tests.conftest import SHOP
from tests.fakes.loopback import until
from tests.fakes.model import billed_as, calling, default_reply

QUESTION = "Postgres or DynamoDB for billing?"


async def test_json_prints_only_the_report_and_a_waiting_session_can_be_resumed(cli, model, configure):
    code, out, err = await cli("ask", QUESTION, "--json", "--rounds", "1")
    report = json.loads(out)
    assert (code, report["status"], report["stop_reason"], report["rounds"], report["decision"]) == (
        0,
        "waiting",
        "max_rounds",
        1,
        None,
    )
    assert report["usage"] == {
        "calls": 8,
        "input_tokens": 800,
        "output_tokens": 160,
        "unconfirmed_tokens": 0,
        "cost": None,
    }
    assert f"homeroom resume {report['id']}" in err

    _, out, _ = await cli("resume", report["id"], "--yes", "--json")
    assert (json.loads(out)["status"], json.loads(out)["decision"]["option"]) == ("finished", "Postgres")
    assert len(model.calls) == 8
    _, out, _ = await cli("export", report["id"], "--format", "json")
    assert [event["payload"]["kind"] for event in json.loads(out)["events"]][-3:] == ["closed", "concluded", "decided"]


async def test_model_text_stays_text_in_the_terminal_and_in_an_export(cli, model, configure):
    hostile = "List<T> [red]x[/red] \x1b[2J<script>a</script> ![i](https://example.com/i.png)\n\n```\n<kept>"
    model.script = lambda call: default_reply(call) | {"argument": hostile, "recommendation": hostile}
    _, out, _ = await cli("ask", "<b>Bold</b> or [blue]plain?", "--yes")
    assert "List<T> [red]x[/red]" in out and "<b>Bold</b> or [blue]plain?" in out and "\x1b" not in out
    _, exported, _ = await cli("export", re.search(r"session (\w+)", out)[1])
    page = MarkdownIt().render(exported)
    assert not re.search("<(script|img|b)[ >]", page)
    assert "<h2>Transcript</h2>" in page and "<code>&lt;kept&gt;" in page and "<p>Approved by" in page


async def test_a_killed_ask_is_listed_and_resumes_where_it_was(cli, spawn, model, configure):
    release = model.hold(lambda call: call.round == 2)
    process = await spawn("ask", QUESTION)
    await until(lambda: len(model.of("turn", round=2)) == 3)
    assert "Debating" in (await cli("sessions"))[1]
    process.kill()
    await process.wait()
    release.set()
    listed = (await cli("sessions"))[1].splitlines()[1]
    assert "Cut off" in listed
    code, out, _ = await cli("resume", listed[:4], "--yes")
    assert code == 0 and "Approved by" in out
    assert len(model.of("turn", round=1)) == 3


async def test_a_wrong_key_gives_a_plain_message_and_the_session_resumes(cli, model, configure, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setenv("OPENAI_API_KEY", "sk-wrong")
        code, out, err = await cli("ask", QUESTION)
    assert code == 1 and "did not accept the API key. Check OPENAI_API_KEY" in out
    code, out, _ = await cli("resume", err.split()[-1])
    assert code == 0 and "Verdict: Postgres" in out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("ask", "Why?", "--classroom", "architecure"), "Did you mean “architecture”?"),
        (("export", "nope"), "no session"),
        (("ask", "Why?", "--budget", "lots"), "US dollars"),
    ],
)
async def test_refusals_are_one_plain_line(cli, model, arguments, said):
    code, out, err = await cli(*arguments)
    assert (code, out, len(err.splitlines())) == (2, "", 1) and said in err


async def test_a_person_at_a_terminal_interrupts_steers_and_approves(spawn, model, configure, monkeypatch):
    pty = pytest.importorskip("pty")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    ours, theirs = pty.openpty()
    screen = bytearray()
    asyncio.get_running_loop().add_reader(ours, lambda: screen.extend(os.read(ours, 65536)))
    release = model.hold(lambda call: call.kind == "turn")
    process = await spawn("ask", QUESTION, stdin=theirs, stdout=theirs, stderr=theirs)

    async def type_after(seen, keys):
        await until(lambda: seen.encode() in screen)
        screen.clear()
        os.write(ours, keys.encode())

    await until(lambda: model.in_flight == 3)
    await type_after("steer", "\x03")
    await until(lambda: model.in_flight == 0)
    release.set()
    await type_after("Paused by", "Mind the audit\r/resum\r")
    await type_after("Did you mean", "/resume\r")
    await until(lambda: b"\x1b[1;36mAda" in screen)
    await type_after("DynamoDB (Cy)", "/send back Think of refunds\r")
    await type_after("DynamoDB (Cy)", "/approve dynamo\r")
    assert await process.wait() == 0
    await until(lambda: b"DynamoDB, which was not" in screen)
    assert all(part in model.of("verdict")[1].prompt for part in ("Mind the audit", "Think of refunds"))
    asyncio.get_running_loop().remove_reader(ours)
    os.close(ours)
    os.close(theirs)


async def test_estimate_budget_and_extend(cli, model, configure):
    _, out, _ = await cli("estimate")
    assert "At most: 200,000 tokens (price unknown)" in out and "$0.00)" not in out
    priced = {"default": {"price": {"input": 10, "output": 50}, "max_tokens": 100}}
    configure(models=priced, max_rounds=6)
    plan = json.loads((await cli("estimate", QUESTION, "--budget", "$0.50", "--json"))[1])
    assert 0 < plan["expected_cost"] < plan["most_cost"] == 0.5 and not model.calls

    code, _, err = await cli("ask", QUESTION, "--budget", "0.13")
    assert code == 2 and "too small for one round" in err and "`--budget 0.29` would give" in err and not model.calls
    configure(models=priced, max_rounds=6, stop_early=False)
    model.script = billed_as(1000, 100)
    code, out, err = await cli("ask", QUESTION, "--budget", "0.30", "--json")
    report = json.loads(out)
    assert (code, report["stop_reason"]) == (0, "budget") and report["usage"]["cost"] <= 0.30 and "--extend" in err
    report = json.loads((await cli("resume", report["id"], "--extend", "--yes", "--json"))[1])
    assert (report["stop_reason"], report["rounds"], report["budget"]["usd"]) == ("max_rounds", 6, 1)


async def test_nested_sessions_run_and_wait_in_the_terminal(cli, model, configure):
    inner = {"mode": "pipeline", "agents": [{"name": "Ada", "role": "Drafts.", "approval": True}]}
    configure(mode="pipeline", agents=[{"name": "Part", "classroom": "inner"}], others={"inner": inner})
    code, out, err = await cli("ask", QUESTION, "--json")
    report = json.loads(out)
    assert (code, report["status"]) == (0, "waiting") and "in the session of Part" in err
    code, out, _ = await cli("resume", report["children"][0], "--yes")
    assert code == 0 and "Part › Ada" in out and "Approved by" in out and len(model.calls) == 1


async def test_chat_answers_piped_text(cli, model, configure):
    code, out, _ = await cli("chat", "test/bo", typed="Why Postgres?")
    assert code == 0 and "Bo answers directly" in out and "Why Postgres?" in model.calls[0].prompt


async def test_yes_never_approves_a_tool_call_and_doctor_shows_who_has_what(cli, model, configure, shop):
    configure(mode="pipeline", agents=[{"name": "Ada", "role": "Refunds.", "tools": ["refund"]}], tools=SHOP)
    _, out, _ = await cli("doctor")
    assert re.search(r"refund +needs approval +test/Ada", out) and re.search(r"stock +runs at once +nobody", out)
    model.script = lambda call: calling(("refund", {"order": 1}))
    code, out, _ = await cli("ask", QUESTION, "--yes", "--json")
    assert (code, json.loads(out)["status"], shop()) == (0, "waiting", [])


async def test_a_file_goes_in_and_a_made_one_comes_out(cli, model, configure, folder):
    code, _, err = await cli("ask", QUESTION, "--file", "missing.csv")
    assert code == 2 and "missing.csv cannot be read" in err and not model.calls
    (folder / "in put.csv").write_bytes(b"a;b\r\n")
    script = "from pathlib import Path\nPath('out.csv').write_bytes(Path('in put.csv').read_bytes() * 2)"
    model.script = lambda call: calling(("python", {"code": script})) if call.offered and not call.results else None
    report = json.loads((await cli("ask", QUESTION, "--classroom", "analysis", "--file", "in put.csv", "--json"))[1])
    assert (report["files"][0]["name"], report["tools"][0]["tool"]) == ("out.csv", "python")
    assert [(await cli("files", report["id"], "--to", "saved"))[0] for _ in range(2)] == [0, 2]
    assert (folder / "saved/out.csv").read_bytes() == b"a;b\r\n" * 2


async def test_a_closed_pipe_ends_it_quietly(spawn, model, configure):
    reader, writer = os.pipe()
    os.close(reader)
    process = await spawn("ask", QUESTION, stdout=writer)
    os.close(writer)
    _, err = await process.communicate()
    assert b"The output was closed" in err and b"Traceback" not in err
