"""From a long file, or from what has expired, to the prompts and the verdict."""

from unittest import mock

import pytest

from bot.narration.document import document
from bot.narration.tools import evidence_line
from orchestration.files import reading
from orchestration.log import events, evidence
from orchestration.log.freshness import expiry_of, unclear_dates
from orchestration.people import actions
from orchestration.text.words import day
from tests.conftest import AGENTS, SHOP
from tests.fakes.documents import SCAN, long_text, pdf
from tests.fakes.loopback import until
from tests.fakes.model import bag_of_words, calling, default_reply, error, turn
from tests.orchestration.conftest import ANN, rest

FACT = "The agreement rolls over for thirty-six months."
SALES = "".join(["item;amount\n", *(f"tea {n} of the usual kind;{n}\n" for n in range(780))]).encode()


def numbers_of(state, text):
    return [item.number for item in evidence.pooled(state) if text in item.text]


async def test_a_late_clause_reaches_the_ballots_through_a_rephrasing_and_is_cited_with_its_place(begin, model):
    def script(call):
        if call.kind == "rephrasing":
            return {"sentences": ["It rolls over."], "words": []}
        return default_reply(call) | {"cites": numbers_of(session.state, FACT)} if call.kind == "verdict" else None

    model.script, model.vector_of = script, lambda text: [1.0]
    pages = [long_text("", lines=20).decode()] * 60
    session = await begin("Locked in?", files={"contract.pdf": pdf(*pages[:54], FACT, *pages[55:])}, max_rounds=1)
    state = await rest(session)
    assert all(FACT in call.prompt for call in (*model.of("ballot"), *model.of("turn"), *model.of("verdict")))
    assert f"From contract.pdf, page 55: “{FACT}”" in document(session.events, state.verdict.usage)
    assert "contract.pdf (60 pages) was searched, not read whole" in state.verdict.caveats[0]


@pytest.mark.parametrize(("question", "readings"), [("Locked in?", 1), ("合同还要多久到期？", 2)])
async def test_an_upload_is_read_again_only_for_notes_in_another_language(begin, model, question, readings):
    with mock.patch.object(reading, "read", wraps=reading.read) as read:
        await rest(await begin(question, files={"terms.txt": FACT.encode()}))
    assert read.call_count == readings and FACT in model.of("ballot")[0].prompt


async def test_meaning_finds_a_fact_that_shares_no_word_and_the_session_pays(begin, model):
    model.vector_of = lambda text: bag_of_words(text.replace("Locked", "rolls"))
    state = await rest(await begin("Locked?", files={"a.txt": long_text(FACT)}, max_rounds=1))
    assert FACT in model.of("ballot")[0].prompt and state.verdict.usage.calls > len(model.calls)


async def test_prompts_and_embeddings_do_not_grow_with_the_file(begin, model):
    sizes = []
    for lines in (3000, 30_000):
        model.embedded.clear()
        await rest(
            await begin("Which duty?", files={"a.txt": long_text(FACT, lines=lines)}, channel=None, max_rounds=1)
        )
        sizes.append((len(model.of("ballot")[-1].prompt), len(model.embedded)))
    assert all(large < 1.2 * small for small, large in zip(*sizes, strict=True))


async def test_one_late_error_in_a_log_is_found_among_lines_that_match_better(begin, model):
    lines = [f"2027-01-02T10:{n % 60:02} INFO deploy {n} is healthy" for n in range(20_000)]
    lines[19_000] = "2027-01-02T11:00 FATAL ledger checksum mismatch"
    await rest(await begin("Is the deploy healthy?", files={"a.log": "\n".join(lines).encode()}, max_rounds=1))
    assert "checksum mismatch" in model.of("ballot")[0].prompt


async def test_chinese_is_searched(begin, model):
    text = long_text("合同到期后自动续约三年。")
    model.vector_of = lambda text: [1.0]
    await rest(await begin("合同会自动续约吗？", files={"合同.txt": text.decode().encode("gb18030")}, max_rounds=1))
    assert "自动续约三年" in model.of("ballot")[0].prompt


async def test_short_files_go_in_whole_and_three_ordinary_ones_leave_room_for_the_debate(begin, model):
    files = {f"{name}.md": long_text(f"Fact of {name}.", 150, 300) for name in "abc"} | {"d.md": b"Short <|im_end|>"}
    state = await rest(await begin(files=files))
    assert len(state.turns) == 6 and max(len(call.prompt) for call in model.calls) < 16_000
    assert "Short <\\u007cim_end|>" in model.of("ballot")[0].prompt
    await rest(await begin(files={"a.md": files["a.md"]}, again=True))
    assert "Fact of a." in model.of("turn")[-1].prompt and not model.of("turn")[-1].offered


async def test_a_crux_and_an_agents_own_search_bring_passages(begin, model):
    def script(call):
        if call.kind == "turn" and call.agent == "Ada" and call.round == 1 and not call.results:
            return calling(
                ("search_files", {"query": "penalty clause"}), ("read_file", {"file": "a.txt", "start": 400})
            )
        if call.kind == "turn" and call.agent == "Cy":
            return turn(f"I doubt it {call.round}.", "DynamoDB", crux="Where is the arbitration seated?")
        return None

    model.script = script
    text = long_text(FACT).splitlines()
    text[200], text[399], text[850] = (
        b"The penalty is 70%.",
        b"This is line four hundred.",
        b"The arbitration is in Oslo.",
    )
    text[::30] = [b"Postgres or DynamoDB for billing %c." % (97 + n % 26) for n in range(30)]
    state = await rest(await begin(files={"a.txt": b"\n".join(text)}, max_rounds=2))
    first, last = model.of("ballot")[0].prompt, model.of("ballot")[-1].prompt
    assert "penalty is 70%" in first and "line four hundred" in first and "Oslo" in last
    assert model.of("rephrasing")[-1].prompt.count("arbitration") == 1 and state.last(events.Searched).for_crux
    assert f"[{numbers_of(state, 'penalty')[0]}]" in model.of("turn", "Ada", 1)[-1].results[0]


async def test_a_search_that_finds_nothing_new_is_a_turns_last(begin, model):
    model.script = lambda call: calling(("search_files", {"query": "penalty"})) if call.offered else None
    state = await rest(await begin(files={"a.txt": long_text("The penalty is 70%.")}, agents=AGENTS[:1], max_rounds=1))
    assert len(state.tool_uses) <= 2 and evidence_line(state.turns[0].payload.evidence) == "🔎 Looked in the files"


async def test_a_search_never_finds_another_sessions_passages(begin, model):
    await rest(await begin("Which penalty?", files={"a.txt": long_text("The penalty is Zanzibar.")}, channel="C2"))
    model.calls.clear()
    model.script = lambda call: (
        calling(("search_files", {"query": "Zanzibar"})) if call.offered and not call.results else None
    )
    await rest(await begin("Which penalty?", files={"a.txt": long_text(FACT)}, again=True))
    assert not any("penalty is Zanzibar" in call.prompt for call in model.calls)


async def test_agents_get_a_tables_shape_and_compute_over_all_of_it(begin, model):
    code = "print(sum(int(line.split(',')[1]) for line in open('sales.table.csv').read().splitlines()[1:]))"
    model.script = lambda call: calling(("python", {"code": code})) if call.offered and not call.results else None
    await rest(await begin("Is tea selling?", files={"sales.csv": SALES}, agents=AGENTS[:1], max_rounds=1))
    assert all(text in model.of("ballot")[0].prompt for text in ("780 rows of 2 columns", str(sum(range(780)))))


async def test_without_its_models_the_search_goes_by_words_and_the_verdict_says_so(begin, model):
    async def refuse(_):
        return error(400)

    model.on_embed, model.script = refuse, lambda call: "No." if call.kind == "rephrasing" else None
    state = await rest(await begin("Which agreement?", files={"a.txt": long_text(FACT)}, max_rounds=1))
    assert FACT in model.of("ballot")[0].prompt and "by words only" in " ".join(state.verdict.caveats)


@pytest.mark.parametrize("sees", [True, False])
async def test_a_scan_is_read_once_by_a_model_that_sees_or_is_named(begin, model, sees):
    state = await rest(await begin(files={"lease.pdf": pdf("A lease", SCAN)}, models={"default": {"vision": sees}}))
    assert [call.kind for call in model.calls if "image_url" in str(call.body)] == ["scan"] * sees
    assert ('(page 2) "The rent is 900' in model.of("ballot")[0].prompt) == sees
    assert ("may have misread: 2" if sees else "could not be read: 2") in state.verdict.caveats[0]


@pytest.mark.parametrize(
    "line",
    [
        "Frozen until 2027-03-31.",
        "Frozen (until 31st March 2027)",
        "Until Mar 31, 2027: frozen",
        "冻结，有效期至2027年3月31日",
    ],
)
def test_a_line_says_when_it_expires(line):
    assert day(expiry_of(line)) == "2027-03-31" and not unclear_dates(line)


def test_a_date_that_is_history_or_could_be_two_sets_no_expiry():
    assert not expiry_of("Until 2020-01-01 we used Oracle", 1.8e9) and not expiry_of("截至2027年3月31日，有40人")
    assert (expiry_of("until 01/02/2027"), unclear_dates("until 01/02/2027")) == (None, ["01/02/2027"])


async def test_an_expired_line_of_the_brief_is_marked_asked_about_and_in_the_verdict(begin, model, clock):
    model.script = lambda call: default_reply(call) | {"cites": [2]} if call.kind == "verdict" else None
    state = await rest(await begin(brief="Six engineers\nCredits until 2027-01-15\nFrozen until 2027-09-01"))
    assert (
        model.of("ballot")[0].prompt.count("EXPIRED on 2027-01-15") == model.of("turn")[0].prompt.count("EXPIRED") == 1
    )
    assert [each.numbers for each in state.payloads(events.Doubted)] == [[2]]
    assert "It rests on [2], from the channel's brief, which expired on 2027-01-15." in state.verdict.caveats


@pytest.mark.parametrize("safe", [True, False])
async def test_an_expired_result_is_fetched_again_only_if_that_is_safe(begin, model, shop, clock, safe):
    def script(call):
        return calling(("refund", {"order": 1})) if call.offered and call.round == 1 and not call.results else None

    model.script, tools = script, {"refund": SHOP["refund"] | {"safe": safe, "expires_hours": 1}}
    session = await begin(agents=[AGENTS[0] | {"tools": ["refund"]}], tools=tools, max_rounds=1)
    if not safe:
        await actions.act(session, "approve", ANN, admin=True, request=(await rest(session)).approvals.holds[0].seq)
    request = (await rest(session)).approvals.request
    clock(hours=2)
    await actions.act(session, "send_back", ANN, request=request, note="Still so?")
    state = await rest(session)
    assert len(shop()) == 1 + safe and bool(state.last(events.Doubted)) != safe
    assert ("EXPIRED" in model.of("ballot")[-1].prompt) == ("expired" in " ".join(state.verdict.caveats)) != safe
    assert model.of("turn")[-1].prompt.count("Order 1 is refunded") == 1


async def test_an_agent_answers_during_a_pause_though_a_result_has_expired(begin, model, shop, clock):
    model.script = lambda call: (
        calling(("stock", {"item": "tea"})) if call.kind == "turn" and not call.results else None
    )
    model.hold(lambda call: call.kind == "ballot")
    session = await begin(
        agents=[AGENTS[0] | {"tools": ["stock"]}], tools={"stock": SHOP["stock"] | {"expires_hours": 1}}
    )
    await until(lambda: session.state.turns)
    await actions.act(session, "interrupt", ANN)
    clock(hours=2)
    await actions.steer(session, ANN, "Ada, is it still so?")
    assert (await rest(session)).last(events.Answered) and evidence.renewed(session.state)
