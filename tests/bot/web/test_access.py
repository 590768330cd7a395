import re

import aiohttp
import pytest

from bot.web import api as api_routes
from bot.web import pages
from tests.bot.conftest import only
from tests.conftest import AGENTS
from tests.fakes.block_kit import controls, nodes, words
from tests.fakes.loopback import until
from tests.fakes.model import completion, default_reply, usual_text


def every_route(router, prefix=""):
    for route in router.routes:
        if inner := getattr(route, "original_router", None):
            yield from every_route(inner, prefix + route.include_context.prefix)
        else:
            yield from ((method, prefix + route.path) for method in route.methods)


@only("http")
async def test_every_route_but_two_needs_credentials(bot, api):
    await bot.start()
    session = (await api.ask())["id"]
    routes = {*every_route(bot.app.router), ("GET", "/login"), ("POST", "/login"), ("GET", "/docs")}
    assert len(routes) > 55 and routes > {*every_route(api_routes.router), *every_route(pages.router)}
    answers = {}
    for method, path in routes:
        address = bot.address + re.sub(r"\{\w+\}", "1", path.replace("{session_id}", session))
        for headers in ({}, {"Authorization": "Bearer wrong", "Cookie": "homeroom=99999999999.wrong"}):
            async with api.http.request(method, address, headers=headers) as response:
                answers.setdefault(response.status, set()).add(path)
    assert answers.keys() == {200, 401} and answers[200] == {"/healthz"}


@only("none")
async def test_the_link_signs_in_and_a_form_from_elsewhere_does_nothing(bot, api, clock):
    await bot.start()
    link = bot.access.sign_in_link(bot.address)
    async with aiohttp.ClientSession(bot.address, cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
        home = await browser.get(link.removeprefix(bot.address))
        assert home.status == 200 and bot.access.token not in link + str(home.history[0].headers)
        seal = re.search(r'name="seal" value="(\w+)"', await (await browser.get("/new")).text())[1]
        assert (await browser.post("/sessions", data={"question": "Forged?"})).status == 403
        assert (await browser.post("/api/sessions", json={"question": "Forged?"})).status == 401
        assert (await browser.post("/sessions", data={"question": "Real?", "seal": seal})).status == 200
    assert [each["question"] for each in (await api("GET", "/api/sessions"))["items"]] == ["Real?"]
    clock(days=2)
    assert (await api.http.get(link)).status == 401


@only("none")
async def test_a_request_that_is_too_large_is_refused_however_it_is_sent(bot, api):
    async def chunks():
        for _ in range(17):
            yield b" " * 65536

    await bot.start()
    for body in (b" " * (2**20 + 1), chunks()):
        await api("POST", "/api/estimate", 413, data=body, headers={"Content-Type": "application/json"})


@only("none")
async def test_model_text_is_never_live(bot, api, model):
    nasty = '<script>x</script> <img src=x onerror=y> ![a](https://example.com/i.png) [b](javascript:z) "><i>'
    model.script = lambda call: (
        default_reply(call) | {"argument": nasty, "position": "<b>A"} if call.kind == "turn" else None
    )
    await bot.start()
    session = (await api.ask(nasty))["id"]
    seq = (await api.events(session, "spoke"))[0]["seq"]
    here = f"/sessions/{session}"
    for path in ("/", "/audit", here, f"{here}/turns/{seq}", f"{here}/pictures", f"{here}/compare/{session}"):
        assert not re.search(r'<script>|<img|<b>|<i>|href="javascript', await api("GET", path))


@only("socket")
async def test_details_gives_a_private_expiring_read_only_link_without_briefings(
    bot, api, slack, model, configure, monkeypatch, clock
):
    monkeypatch.setenv("HOMEROOM_PUBLIC_URL", "https://homeroom.example.com")
    configure(agents=[AGENTS[0] | {"briefing": "Layoffs in May"}, AGENTS[1]], max_rounds=1)
    model.script = lambda call: (
        completion('{"argument": "Fine.", "position": "A"}', reasoning="Layoffs...") if call.agent == "Ada" else None
    )
    await bot.start()
    other = (await api.ask("Another?"))["id"]
    await bot.decide("Postgres or DynamoDB?", None)
    await slack.click("Details", slack.card, user="UGUEST")
    await slack.whispered("UGUEST", "Guests cannot")
    await slack.click("Details", slack.card, user="UBEN")
    assert "read-only" in words(slack.views[-1]) and "Layoffs" not in words(slack.views[-1])
    link = next(node["url"] for node in nodes(slack.views[-1]) if "/shared/" in node.get("url", "")).replace(
        "https://homeroom.example.com", bot.address
    )
    session = (await bot.state()).id
    seq = next(turn["seq"] for turn in await api.events(session, "spoke") if turn["sender"] == "Ada")

    async def get(address, method="GET"):
        async with api.http.request(method, address) as response:
            return response.status, await response.text()

    for path in ("", f"/turns/{seq}", "/pictures", "/static/style.css"):
        status, text = await get(link + path)
        assert status == 200 and "Layoffs" not in text and "<form" not in text
    assert "Layoffs in May" in await api("GET", f"/sessions/{session}/turns/{seq}")
    assert (await get(f"{link}/export"))[0] == 404 and (await get(f"{link}/controls", "POST"))[0] == 401
    assert (await get(link.replace(session, other)))[0] == 401
    clock(minutes=61)
    assert (await get(link))[0] == 401


@only("socket")
async def test_each_side_shows_what_the_other_did(bot, api, slack):
    await bot.start()
    await bot.decide("Postgres or DynamoDB?", None)
    session = (await bot.state()).id
    await slack.reply("From Slack")
    report = await api("POST", f"/api/sessions/{session}/replies", json={"text": "From the web"})
    await slack.says("Operator replied: From the web")
    assert "From Slack" in await api("GET", f"/sessions/{session}")
    decision = {"request": report["waiting_for"][0]["request"], "outcome": "approved"}
    await api("POST", f"/api/sessions/{session}/decisions", json=decision)
    await slack.card_says("Approved by Operator")
    await until(lambda: not controls(slack.card))


@pytest.mark.parametrize("transport", ["none"], indirect=True)
@pytest.mark.sqlite
async def test_serve_needs_no_slack_keeps_its_token_and_takes_back_its_sessions(restart, model, folder):
    release = model.hold(lambda call: call.kind == "turn")
    link = (await (await restart()).stdout.readline()).decode().split()[-1]
    token = (folder / "homeroom.token").read_text()
    assert link.startswith("http://127.0.0.1:") and (folder / "homeroom.token").stat().st_mode & 0o077 == 0
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as http:
        await http.post(link.partition("/login")[0] + "/api/sessions", json={"question": "Postgres or DynamoDB?"})
    await until(lambda: model.of("turn"))
    await restart()
    release.set()
    await until(lambda: model.of("verdict"))
    assert (folder / "homeroom.token").read_text() == token


@only("none")
async def test_a_shared_link_withholds_a_briefing_that_was_disclosed(bot, api, model, configure):
    configure(agents=[AGENTS[0] | {"briefing": "The Zanzibar office closes in May."}, AGENTS[1]])

    def script(call):
        if call.kind == "ballot":
            return "The Zanzibar office closes.\nAnswer: Postgres"
        return default_reply(call) | {"share": [1], "cites": [1]}

    model.script = script
    await bot.start()
    session = (await api.ask("Postgres or DynamoDB?"))["id"]
    (verdict,) = await api.events(session, "concluded")
    base = f"{bot.address}/shared/{bot.access.sign(f'shared {session}', 60)}/sessions/{session}"
    turns = (f"/turns/{seq}" for seq in range(1, verdict["seq"] + 1))
    pages = [await (await api.http.get(base + path)).text() for path in ("", *turns)]
    assert "Zanzibar" in model.of("verdict")[0].prompt
    assert [line for page in pages for line in page.splitlines() if "Zanzibar" in line] == []
    (target,) = set(re.findall(r'href="#(entry-\d+)"', pages[0]))
    assert f'id="{target}"' in pages[0]


@only("socket")
async def test_stored_prompts_lose_what_is_deleted_or_forgotten(bot, api, slack, model, configure, stored):
    configure(max_rounds=1)
    await bot.start()
    await bot.decide("Which database should billing use in Timbuktu?")
    earlier, release = (await bot.state()).id, model.hold(lambda call: call.kind == "turn")
    model.script = lambda call: completion(usual_text(call), reasoning="Zanzibar" * ("Zanzibar" in call.prompt))
    await slack.command("Which database should billing use?")
    await until(lambda: len(model.of("turn")) == 6)
    await slack.card_says("Round 1")
    secret, _ = await slack.reply("Zanzibar"), await slack.reply("Agreed then", user="UBEN")
    release.set()
    await slack.card_says("Waiting for a decision")
    state = await bot.state()
    (verdict,) = await api.events(state.id, "concluded")
    grant = bot.access.sign(f"shared {state.id}", 60)
    shared = await (
        await api.http.get(f"{bot.address}/shared/{grant}/sessions/{state.id}/turns/{verdict['seq']}")
    ).text()
    assert "Zanzibar" in shared and "Timbuktu" not in shared and "Timbuktu" in model.of("verdict")[-1].prompt

    await slack.delete(secret)
    await api("DELETE", f"/api/sessions/{earlier}")
    opened = await api("GET", f"/sessions/{state.id}/turns/{verdict['seq']}")
    assert "[erased]" in opened and "Agreed then" in opened
    assert b"Zanzibar" not in stored() and b"Timbuktu" not in stored()
