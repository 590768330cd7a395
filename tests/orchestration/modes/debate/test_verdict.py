from bot.narration import verdicts
from tests.conftest import AGENTS
from tests.fakes.model import default_reply, error, point, turn, without_ballots
from tests.orchestration.conftest import rest


async def test_without_ballots_a_majority_is_called_a_split_and_keeps_its_dissent(begin, model):
    model.script = without_ballots()
    verdict = (state := await rest(await begin())).verdict
    assert verdicts.title(verdict) == "Postgres (split 2–1, by majority)"
    assert [(d.agent, d.position, d.argument) for d in verdict.dissent] == [("Cy", "DynamoDB", point("Cy", 2))]
    assert verdict.caveats[0].startswith("No ballot could be counted, so the agents' positions decide.")
    shown = verdicts.headline(verdict, state) + verdicts.detail(verdict, state)
    for part in ("one managed database", "need transactions", "stays modest", "Failover", "raw usage", "20,000"):
        assert part in shown


async def test_a_tie_is_never_dressed_up_as_agreement(begin, model):
    claims = {"recommendation": "All agents agree on it. Start small.", "reasons": ["大家一致同意", "It is cheap"]}
    model.script = without_ballots(lambda call: default_reply(call) | claims if call.kind == "verdict" else None)
    verdict = (await rest(await begin(agents=AGENTS[1:]))).verdict
    assert verdicts.title(verdict) == "Split 1–1 with no majority; the moderator leans to Postgres"
    assert (verdict.recommendation, verdict.reasons) == ("Start small.", ["It is cheap"])


async def test_the_moderator_cannot_overrule_the_count(begin, model):
    model.script = lambda call: default_reply(call) | {"option": "DynamoDB"} if call.kind == "verdict" else None
    verdict = (await rest(await begin())).verdict
    assert (verdict.option, verdict.recommendation) == ("Postgres", "")
    assert verdict.caveats == [
        "The moderator gave no reasons, so this is the count alone. "
        'Its reply could not be used: "option" must be one of: Postgres.'
    ]


async def test_it_says_who_moved_and_who_gave_way_without_a_reason(begin, model):
    reasons = {"Ada": "", "Bo": "Refunds need joins across invoices.", "Cy": "I agree with Ada."}

    def script(call):
        if call.kind == "turn":
            position = "Postgres" if call.round > 1 or call.agent == "Ada" else "DynamoDB"
            return turn(point(call.agent, call.round), position, change_reason=reasons[call.agent])
        return None

    model.script = script
    verdict = (await rest(await begin())).verdict
    assert verdict.opening_vote == {"DynamoDB": ["Bo", "Cy"], "Postgres": ["Ada"]}
    assert verdict.final_vote == {"Postgres": ["Ada", "Bo", "Cy"]}
    assert {change.agent: change.reason for change in verdict.changes} == {"Bo": reasons["Bo"], "Cy": None}
    assert verdict.caveats == ["Cy changed to Postgres without giving a reason."]


async def test_a_failing_agent_does_not_end_the_debate_and_is_named(begin, model):
    model.script = lambda call: error(500) if call.agent == "Cy" else None
    verdict = (await rest(await begin())).verdict
    assert verdict.caveats == ["Cy never took a position."]
    assert verdicts.title(verdict) == "Postgres (3 of 3 blind ballots: clear)"


async def test_a_dissenter_that_drops_out_does_not_make_a_consensus(begin, model):
    model.script = lambda call: error(500) if call.agent == "Cy" and call.round > 1 else None
    verdict = (await rest(await begin())).verdict
    assert ([each.agent for each in verdict.dissent], verdict.stop_reason) == (["Cy"], "max_rounds")
    assert verdict.caveats == ["Cy is missing from round 2; its round 1 position stands."]


async def test_a_wordy_verdict_fits_one_screen_and_stands_whole_below(begin, model):
    long = {name: f"{name[-5:]} " * 200 + "end" for name in ("recommendation", "reasons", "would_overturn", "argument")}
    model.script = lambda call: None if call.kind == "ballot" else default_reply(call) | long
    verdict = (state := await rest(await begin())).verdict
    assert len(verdicts.headline(verdict, state)) < 1400
    assert all(text in verdicts.detail(verdict, state) for text in long.values())


async def test_only_claims_of_agreement_are_dropped_from_a_split(begin, model):
    honest = [
        "There is no consensus, so pilot it",
        "Raft consensus is proven",
        "All invoices must agree",
        "尚未达成共识",
    ]
    claims = {"recommendation": "All three agents back it. Everyone supports it. 大家都同意。", "reasons": honest}
    model.script = lambda call: default_reply(call) | claims if call.kind == "verdict" else None
    verdict = (await rest(await begin())).verdict
    assert (verdict.recommendation, verdict.reasons) == ("", honest)


async def test_a_stale_vote_does_not_end_the_debate_as_consensus(begin, model):
    def script(call):
        if call.kind == "turn":
            return "I was wrong about it." if call.agent == "Cy" and call.round > 1 else turn(point("X", call.round))
        return None

    model.script = without_ballots(script)
    verdict = (await rest(await begin(max_rounds=3))).verdict
    assert verdict.stop_reason == "max_rounds"
    assert verdict.caveats[1:] == ["Cy's last turn cast no vote; its round 1 position may be stale."]


async def test_advice_for_a_losing_option_is_left_out(begin, model):
    model.script = lambda call: default_reply(call) | {"recommendation": "DynamoDB is best."}
    verdict = (await rest(await begin())).verdict
    assert (verdict.option, verdict.recommendation, len(verdict.caveats)) == ("Postgres", "", 1)
