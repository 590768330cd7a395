"""A verdict as a decision record in the MADR 4 layout, to commit to a repository. Its headings stay in English."""

import json
from datetime import UTC, datetime

from bot.narration import evidence, owning, verdicts
from bot.narration.markdown import linked, literal, paragraphs
from bot.narration.written import inline, written
from orchestration.base.errors import Refusal
from orchestration.log import events, positions, team
from orchestration.log.state import State
from orchestration.log.verdict import Verdict
from orchestration.reports.decision_log import Listed
from orchestration.text.language import ENGLISH, speaking
from orchestration.text.size import estimate_tokens
from orchestration.text.words import clip


def decision_record(state: State, logged: Listed | None) -> str:
    """`logged` is its entry in the log of decisions, if it was approved."""
    if not state.verdict:
        raise Refusal("This session has no verdict, so there is no decision to record. Export it as md.")
    verdict, question = state.verdict, state.start.question
    with speaking(ENGLISH):
        parts = [
            _front_matter(state, logged),
            f"# {literal(clip(question, 100))}",
            _section("## Context and Problem Statement", *map(literal, question.splitlines()), _said(state)),
            _section("## Decision Drivers", _listed(*map(inline, verdict.reasons)) * _is_followed(state, verdict)),
            _section("## Considered Options", _listed(*map(literal, _options(state, verdict)))),
            _section("## Decision Outcome", *_outcome(state, verdict)),
            _section("### Consequences", _consequences(state, verdict)),
            _section("### Confirmation", _confirmation(state, verdict)),
            _section("## More Information", *_more(state, verdict, logged)),
        ]
    return paragraphs(*parts) + "\n"


def _front_matter(state: State, logged: Listed | None) -> str:
    decision, asked = state.approvals.decision, team.vote(state)
    status = "accepted" if logged else "rejected" if decision else "proposed"
    if logged and logged.status == "superseded":
        status = f"superseded by session {logged.successor}"
    heard = [*(note.by for note in state.notes), *(each.by for each in team.dissent(state))]
    heard += [vote.by for cast in (asked.tally.values() if asked else ()) for vote in cast]
    fields = {
        "status": status,
        "decision-makers": [each.by.name for each in team.approvals(state) or filter(None, [decision])],
        "consulted": list(dict.fromkeys(person.name for person in heard)),
    }
    day = datetime.fromtimestamp(state.logged(events.Decided if decision else events.Concluded)[-1].at, UTC)
    # JSON is YAML in which no name can be taken for syntax.
    first, *rest = (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items() if value)
    return "\n".join(["---", first, f"date: {day:%Y-%m-%d}", *rest, "---"])


def _said(state: State) -> str:
    """Without a mere "+1"."""
    said = (note for note in state.notes if estimate_tokens(note.text) > 5)
    return _listed(*(literal(f"{note.by.name}: {note.text}") for note in said))


def _options(state: State, verdict: Verdict) -> list[str]:
    return positions.options(state) or [group.title for group in verdict.ideas] or [verdict.upshot]


def _is_followed(state: State, verdict: Verdict) -> bool:
    return all(each.option == verdict.option for each in team.approvals(state))


def _outcome(state: State, verdict: Verdict) -> list[str]:
    decision, advice = state.approvals.decision, inline(verdict.upshot)
    if decision and decision.outcome == "rejected":
        return [literal(f"Rejected by {decision.by.name}. {decision.note}"), f"The proposal was: {advice}"]
    if decision and not _is_followed(state, verdict):
        chosen = f'Chosen option: "{literal(decision.option or "")}", because the approvers preferred it.'
        return [chosen, f"The agents had advised: {advice}", _listed(*map(inline, verdict.reasons))]
    because = f", because: {inline(verdict.reasons[0])}" if verdict.reasons else "."
    chosen = f'{"Chosen" if decision else "Proposed"} option: "{literal(verdict.option or verdict.upshot)}"{because}'
    return [chosen, inline(verdict.recommendation) * bool(verdict.option), written(verdict.result)]


def _consequences(state: State, verdict: Verdict) -> str:
    """The verdict's risks are those of the option that it advised."""
    conditions = team.terms(state).conditions
    own = [f"Condition: {literal(conditions)}"] if conditions else []
    labelled = {"Bad, because:": verdict.risks, "Neutral, because it assumes:": verdict.assumptions}
    labelled |= {"Next step:": verdict.next_steps}
    advised = [f"{label} {inline(text)}" for label, texts in labelled.items() for text in texts]
    return _listed(*own, *(advised if _is_followed(state, verdict) else []))


def _confirmation(state: State, verdict: Verdict) -> str:
    lines = owning.terms(team.terms(state).model_copy(update={"conditions": ""}))
    lines += [owning.outcome(each) for each in state.payloads(team.LookedBack)[-1:]]
    overturn = _is_followed(state, verdict) and verdict.would_overturn
    return _listed(*map(literal, lines), *([f"This would overturn it: {inline(overturn)}"] if overturn else []))


def _more(state: State, verdict: Verdict, logged: Listed | None) -> list[str]:
    asked, start = team.vote(state), state.start
    lines = [
        f"The verdict of the AI agents: {literal(verdicts.title(verdict))}",
        *(
            f"{literal(f'{each.agent} (an agent) held {each.position}')}: {inline(each.argument)}"
            for each in verdict.dissent
        ),
        *(literal(f"{each.by.name} dissents: {each.text}") for each in team.dissent(state)),
        *(f"Finding: {inline(each.fault)} {inline(each.fix)}" for each in verdict.findings),
        *(f"Caveat: {literal(caveat)}" for caveat in verdict.caveats),
        *([literal(evidence.estimates(verdict.estimates))] if verdict.estimates else []),
        *([f"It reopened the decision of session {start.follows}."] if start.reopens else []),
        linked(f"Homeroom session {state.id}", logged.link if logged else None)
        + literal(f", classroom {start.classroom_name}"),
    ]
    sources = evidence.cited(state, verdict.cites, evidence.no_link, " ".join(verdict.reasons))
    return [_listed(*lines), owning.result(asked) if asked and not asked.is_open else "", *sources]


def _section(heading: str, *parts: str) -> str:
    return paragraphs(heading, *parts) if any(parts) else ""


def _listed(*items: str) -> str:
    return "\n".join(f"- {item}" for item in items)
