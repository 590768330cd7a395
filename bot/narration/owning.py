"""In words: the team's vote, its approvals, terms and dissent, and how a decision turned out."""

from bot.narration.markdown import bullets, linked, literal
from bot.narration.written import inline
from orchestration.log import events, team
from orchestration.log.state import State
from orchestration.reports.decision_log import Listed
from orchestration.reports.track_record import Record
from orchestration.text.language import marked, tr, tr_count
from orchestration.text.words import clip

TURNED_OUT: dict[team.TurnedOut, str] = {
    "held": marked("It held"),
    "mixed": marked("Mixed"),
    "went_wrong": marked("It went wrong"),
}
STATUS = {"current": marked("current"), "superseded": marked("superseded"), "reopened": marked("reopened")}


def narrate(payload: events.Payload, state: State) -> str:
    """Markdown, or nothing. A vote is never told as it is cast."""
    match payload:
        case team.VoteOpened():
            return literal(
                tr(
                    "{name} asks the team to vote. You can change your vote. Nobody sees the tally until it closes, "
                    "and then it has names.",
                    name=payload.by.name,
                )
            )
        case team.Endorsed():
            approves = tr("{name} approves {option}.") if payload.option else tr("{name} approves.")
            said = [approves.format(name=payload.by.name, option=payload.option), *terms(payload.terms), so_far(state)]
            return literal(" ".join(said))
        case team.Dissented(text=""):
            return literal(tr("{name} withdrew their dissent.", name=payload.by.name))
        case team.Dissented():
            return literal(_dissent(payload))
        case team.LookBackAsked(skipped=False):
            return literal(tr("It is time to look back. How did this decision turn out?"))
        case team.LookedBack():
            return literal(outcome(payload))
    return ""


def closed_vote(state: State) -> str:
    """The result, if the newest event has ended a vote."""
    asked = team.vote(state)
    return result(asked) if asked and asked.closed_at == state.seq else ""


def result(asked: team.TeamVote) -> str:
    if not asked.votes:
        return tr("The team's vote has closed, and nobody voted.")
    lines = (
        f"**{literal(option)}: {len(cast)}** {literal(', '.join(vote.by.name for vote in cast))}".strip()
        + "".join(f"\n  - {literal(f'{vote.by.name}: {vote.reason}')}" for vote in cast if vote.reason)
        for option, cast in asked.tally.items()
    )
    return bullets(tr("How the team voted"), lines)


def standing(state: State) -> list[str]:
    """Lines of plain text, to stand beside the verdict."""
    lines = []
    if (asked := team.vote(state)) and asked.is_open:
        lines.append(
            tr_count("The team is voting: {n} vote so far.", "The team is voting: {n} votes so far.", len(asked.votes))
        )
    elif asked and asked.votes:
        tally = ", ".join(f"{option} {len(cast)}" for option, cast in asked.tally.items() if cast)
        lines.append(tr("The team voted: {tally}.", tally=tally))
    pending = team.endorsements(state, state.approvals.request).values()
    lines += [so_far(state), *(f"{each.by.name}: {' '.join(terms(each.terms))}" for each in pending if each.terms)]
    lines += [*terms(team.terms(state)), *map(_dissent, team.dissent(state))]
    return [*filter(None, lines), *(outcome(each) for each in state.payloads(team.LookedBack)[-1:])]


def so_far(state: State) -> str:
    if not (state.verdict and state.approvals.request) or (needed := team.quorum(state)) == 1:
        return ""
    names: dict[str | None, list[str]] = {}
    for each in team.endorsements(state, state.approvals.request).values():
        names.setdefault(each.option, []).append(each.by.name)
    all_agree = names.keys() <= {state.verdict.option}
    given = "; ".join(
        ", ".join(who) + ("" if all_agree or not option else f" ({option})") for option, who in names.items()
    )
    have = max(map(len, names.values()), default=0)
    return tr("{have} of {needed} approvals", have=have, needed=needed) + (f": {given}." if given else ".")


def terms(given: events.Terms | None) -> list[str]:
    if not given:
        return []
    lines = [tr("Conditions: “{text}”.", text=_as_one_line(given.conditions))] if given.conditions else []
    lines += [tr("Owner: {name}.", name=given.owner.name)] if given.owner else []
    return lines + ([tr("To look at again on {date}.", date=given.look_back_on)] if given.look_back_on else [])


def _as_one_line(text: str) -> str:
    return "; ".join(filter(None, (line.lstrip("-•* ").strip() for line in text.splitlines())))


def outcome(looked: team.LookedBack) -> str:
    said = tr("Looking back, {name} says: {outcome}.", name=looked.by.name, outcome=tr(TURNED_OUT[looked.turned_out]))
    return f"{said} {looked.note}".strip()


def _dissent(dissented: team.Dissented) -> str:
    return tr("{name} dissents: {text}", name=dissented.by.name, text=dissented.text)


def facts(decision: Listed) -> str:
    """One line of plain text."""
    found = [
        tr(STATUS[decision.status]),
        f"{decision.decided_at:%Y-%m-%d}",
        tr("approved by {names}", names=decision.approvers),
    ]
    found += [tr("owner {name}", name=decision.owner)] if decision.owner else []
    if decision.turned_out:
        found.append(tr(TURNED_OUT[decision.turned_out]).lower())
    elif decision.look_back_on:
        found.append(tr("look back on {date}", date=decision.look_back_on))
    return " · ".join(found)


def entry(decision: Listed, link: str | None, length: int = 300) -> str:
    """A list item with the decision's own words."""
    words = inline(clip(decision.decision, length))
    words += "".join(f" {literal(clip(line, length))}" for line in terms(events.Terms(conditions=decision.conditions)))
    return f"{linked(clip(decision.question, 100), link)} · {literal(clip(facts(decision), 200))}\n  {words}"


def record(each: Record) -> str:
    """One line of plain text."""
    counted = f"right on {each.right} of {each.questions}"
    if not each.interval:
        return f"{counted}: too few to judge"
    counted += f", {each.right / each.questions:.0%} ({each.interval[0]:.0%} to {each.interval[1]:.0%})"
    return (
        f"{counted}; its confidence of {each.mean_confidence:.0%} was {each.confidence}" if each.confidence else counted
    )
