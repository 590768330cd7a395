"""Writing the verdict: the mode's part, and the caveats that can arise in any mode."""

from orchestration.calling.caller import Caller
from orchestration.calling.citations import without_false_numbers
from orchestration.log import events, steps
from orchestration.log.gaps import about_the_evidence
from orchestration.log.state import State
from orchestration.log.verdict import Verdict
from orchestration.models.embedded.builtin import STARTER_WARNING
from orchestration.models.errors import TooLong, UnusableReply
from orchestration.models.ledger import OverBudget
from orchestration.modes.registry import mode_of
from orchestration.text import figures
from orchestration.text.language import tr

_CUT_SHORT = ("budget", "wrapped_up")


async def conclude(caller: Caller, _: steps.Conclude) -> events.Payload:
    state, mode = caller.state, mode_of(caller.state.classroom)
    assert mode.verdict, "A mode that closes needs a verdict."
    try:
        written = await caller.ask(mode.closing(state)) if mode.closing else ""
    except (UnusableReply, OverBudget, TooLong) as error:
        written = str(error)
    draft = mode.verdict(state, written)
    stated = [draft.recommendation, *draft.reasons, *draft.risks, *draft.assumptions, *draft.alternatives]
    stated.append(draft.objection)
    # The answer itself has been worked out, and the count says how sure it is.
    known = [draft.option or "", *(text for _, text in await caller.known())]
    # So have the steps of a sum.
    is_a_sum = not state.contributions
    stated = [] if is_a_sum else [*stated, *(each.argument for each in draft.dissent)]
    rest = {
        "recommendation": without_false_numbers(draft.recommendation, state),
        "reasons": [without_false_numbers(reason, state) for reason in draft.reasons],
        "estimates": figures.unfounded("\n".join(stated), known),
        "stop_reason": state.closed,
        "whiteboard": list(state.board.entries().values()),
        "caveats": _caveats(state, [*about_the_evidence(state, draft.cites), *draft.caveats], starter=caller.starter),
        "usage": await caller.services.ledger.usage(state.id),
    }
    return events.Concluded(agent=caller.member.name, verdict=Verdict.model_validate(dict(draft) | rest))


def _caveats(state: State, own: list[str], *, starter: bool) -> list[str]:
    """A mode's own, among those that can arise in any."""
    said = state.payloads(events.Contribution)
    caveats = [tr(STARTER_WARNING)] if starter or any(each.starter for each in said) else []
    caveats += [tr("{name} used up its own budget and sat out.", name=name) for name in sorted(state.sitting_out)]
    caveats += own
    misciting = {each.agent: None for each in said if each.evidence and each.evidence.false_citations}
    caveats += [tr("{name} cited a tool call that never ran.", name=name) for name in misciting]
    caveats += [
        tr("It is not known whether {tool} ({id}) went through.", tool=r.tool, id=r.id)
        for r in state.tool_records
        if r.error == "Unknown"
    ]
    for ruling in (ruling for ruling in state.approvals.rulings if ruling.held.topic == "conflict"):
        chose = tr("the new value") if ruling.decided.outcome == "approved" else tr("the earlier value")
        caveats.append(
            tr(
                "On “{title}”, {name} chose {chose}. {why}",
                title=ruling.held.title,
                name=ruling.decided.by.name,
                chose=chose,
                why=ruling.held.why,
            )
        )
    for use in state.tool_uses:
        if use.result and use.result.error not in (None, "Unknown") and not (use.call.safe or use.call.refusal):
            caveats.append(
                tr(
                    "{tool} ({id}) did not go through: {error}.",
                    tool=use.call.tool,
                    id=use.call.id,
                    error=use.result.error,
                )
            )
    worked = {use.call.tool for use in state.tool_uses if use.result and not use.result.error}
    failing = dict.fromkeys(use.call.tool for use in state.tool_uses if use.call.safe and use.call.tool not in worked)
    caveats += [tr("No call to {tool} succeeded, so nothing here rests on it.", tool=tool) for tool in failing]
    caveats += {use.result.text: None for use in state.tool_uses if use.result and use.result.error == "NotInstalled"}
    for name, report in {child.delegated.agent: child.report for child in state.children if child.report}.items():
        if below := report.verdict:
            cut_short = [
                tr("It ended early ({what}).", what=tr("budget") if below.stop_reason == "budget" else tr("wrapped up"))
            ] * (below.stop_reason in _CUT_SHORT)
            caveats += [
                tr("In {name}: {said}", name=name, said=said)
                for said in (*cut_short, *below.caveats)
                if said != tr(STARTER_WARNING)
            ]
    caveats += [
        tr(
            "{writer} disputes the whiteboard's “{key}”: {text}",
            writer=conflict.writer,
            key=conflict.claim.key,
            text=conflict.claim.text,
        )
        for conflict in state.board.conflicts
    ]
    if state.newest_note > max([state.last_seq(events.CountOpened), *(each.heard for each in said)]):
        caveats.append(
            tr("{name} replied after the last turn, so the result may not reflect that.", name=state.notes[-1].by.name)
        )
    return caveats
