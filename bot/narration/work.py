"""What members contribute, in words."""

from bot.narration import evidence, tools
from bot.narration.markdown import bullets, literal, paragraphs
from bot.narration.written import inline, written
from orchestration.log import claims, events, positions
from orchestration.log.state import State
from orchestration.log.verdict import Claim
from orchestration.modes.coordinator.state import Planned
from orchestration.modes.review.flow import Reviewed


def claim(made: Claim, version: int = 0) -> str:
    key = f"**{literal(made.key)}**{f' (version {version})' if version else ''}: " if made.key else ""
    return f"{key}{inline(made.text)} *({literal(claims.label(made))})*"


def gist(said: events.Contribution, state: State, link: evidence.Link) -> str:
    """Its point, and the first evidence that it cites."""
    sources = evidence.cited(state, said.cites[:1], link, said.text)
    return paragraphs(tools.warning(said.evidence), inline(said.point), *sources)


def body(said: events.Contribution, state: State, link: evidence.Link) -> str:
    lead = said.point if isinstance(said, events.Spoke) and said.point not in said.text else ""
    parts = [paragraphs(lead and f"**{literal(lead)}**", written(said.text))]
    match said:
        case events.Spoke(ideas=[_, *_]):
            parts.append(_numbered("Top ideas", said.ideas))
        case Reviewed():
            gap = " " if parts[0][:1].isalpha() else "\n\n"
            parts = [f"**{'Pass' if said.passed else 'Reject'}.**{gap}{parts[0]}"]
            parts.append(_numbered("Suggestions" if said.passed else "Changes, most important first", said.changes))
        case events.Produced():
            parts = [parts[0] or "(No result.)"]
    cites = bullets("Cites", evidence.cited(state, said.cites, link, said.text))
    return paragraphs(tools.warning(said.evidence), *parts, cites, bullets("Relies on", map(claim, said.claims)))


def footnote(said: events.Contribution, state: State, *, brief: bool = False) -> str:
    parts = [f"Round {said.round}"]
    if isinstance(said, events.Produced):
        again = sum(product.title == said.title for product in state.payloads(events.Produced)) > 1
        parts = [*([said.title] if said.title != said.agent else []), *(["done again"] if again else [])]
    if isinstance(said, events.Spoke):
        parts += _stance(said, state)
    if said.confidence is not None:
        parts.append(f"{said.confidence:.0%} sure")
    if isinstance(said, events.Spoke) and not (said.cites or (said.evidence and said.evidence.calls)):
        parts.append("shares from its briefing" if said.discloses else "opinion")
    if said.affects:
        parts.append(f"affects {said.affects}")
    if said.model != state.models.get(said.agent, ""):
        parts.append(f"on {said.model}")
    if said.compacted:
        parts.append("memory compacted to fit its model")
    estimates = [figure for figure in said.estimates if not brief or figure in said.point]
    return " · ".join(filter(None, [*parts, evidence.estimates(estimates), tools.evidence_line(said.evidence)]))


def plan(planned: Planned) -> str:
    subtasks = [
        f"**{task.id}: {literal(task.title)}** · {literal(task.agent)}"
        + (f", after {', '.join(task.after)}" if task.after else "")
        + f"\n  {inline(task.instruction)}"
        for task in planned.subtasks
    ]
    listed = bullets("Plan" if planned.round == 1 else f"Plan for round {planned.round}", subtasks)
    return paragraphs(listed or "The results are enough.", bullets("Mended by Homeroom", map(literal, planned.repairs)))


def hold(held: events.Held) -> str:
    """Plain text: why a person is needed, and what each button does."""
    if held.topic == "conflict":
        return (
            f"A conflict on the whiteboard's “{held.title}” needs a person. {held.why}\n"
            "Approve takes the new value; Reject keeps the current one."
        )
    reject = "Reject ends the session" if held.vital else "Reject goes on without it"
    why = (
        f"needs a person. {held.why} Approve goes on with it as it is"
        if held.why
        else "waits for approval. Approve goes on"
    )
    return f"“{held.title}” {why}; Send back has it done again; {reject}."


def choice(chose: events.Chose) -> str:
    profile = ", ".join(
        value if name == "field" else f"{value} {name}" for name, value in chose.profile.items() if value != "low"
    )
    return f"Chose {chose.choice}. {chose.why}" + (f" ({profile})" if profile else "")


def _stance(turn: events.Spoke, state: State) -> list[str]:
    parts = ["cutting in"] if turn.cut_in else []
    if not positions.is_open_ended(state):
        earlier = [each.payload.position for each in state.turns[:-1] if each.payload.agent == turn.agent]
        moved = [before for before in list(filter(None, earlier))[-1:] if before != turn.position]
        parts.append(" → ".join([*moved, turn.position]) if turn.position else "no vote cast")
    return [*parts, *([f"to {turn.to}"] if turn.to else []), *(["moves to close"] if turn.moves_to_close else [])]


def _numbered(title: str, items: list[str]) -> str:
    return (
        "\n".join([f"**{title}**", *(f"{n}. {inline(item)}" for n, item in enumerate(items, start=1))]) if items else ""
    )
