"""What members contribute, in words."""

from bot.narration import evidence, tools
from bot.narration.markdown import bullets, literal, paragraphs
from bot.narration.written import inline, written
from orchestration.log import claims, events, positions
from orchestration.log.state import State
from orchestration.log.verdict import Claim
from orchestration.modes.coordinator.state import Planned
from orchestration.modes.review.flow import Reviewed
from orchestration.text.language import tr


def claim(made: Claim, version: int = 0) -> str:
    key = f"**{literal(made.key)}**{tr(' (version {n})', n=version) if version else ''}: " if made.key else ""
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
            parts.append(_numbered(tr("Top ideas"), said.ideas))
        case Reviewed():
            gap = " " if parts[0][:1].isalpha() else "\n\n"
            parts = [f"**{tr('Pass') if said.passed else tr('Reject')}.**{gap}{parts[0]}"]
            parts.append(
                _numbered(tr("Suggestions") if said.passed else tr("Changes, most important first"), said.changes)
            )
        case events.Produced():
            parts = [parts[0] or tr("(No result.)")]
    cites = bullets(tr("Cites"), evidence.cited(state, said.cites, link, said.text))
    return paragraphs(tools.warning(said.evidence), *parts, cites, bullets(tr("Relies on"), map(claim, said.claims)))


def footnote(said: events.Contribution, state: State, *, brief: bool = False) -> str:
    parts = [tr("Round {round}", round=said.round)]
    if isinstance(said, events.Produced):
        again = sum(product.title == said.title for product in state.payloads(events.Produced)) > 1
        parts = [*([said.title] if said.title != said.agent else []), *([tr("done again")] if again else [])]
    if isinstance(said, events.Spoke):
        parts += _stance(said, state)
    if said.confidence is not None:
        parts.append(tr("{confidence} sure", confidence=f"{said.confidence:.0%}"))
    if isinstance(said, events.Spoke) and not (said.cites or (said.evidence and said.evidence.calls)):
        parts.append(tr("shares from its briefing") if said.discloses else tr("opinion"))
    if getattr(state.classroom.member(said.agent), "remote", None):
        parts.append(tr("another team's agent"))
    if said.affects:
        parts.append(tr("affects {affects}", affects=said.affects))
    if said.model != state.models.get(said.agent, ""):
        parts.append(tr("on {model}", model=said.model))
    if said.compacted:
        parts.append(tr("memory compacted to fit its model"))
    estimates = [figure for figure in said.estimates if not brief or figure in said.point]
    return " · ".join(filter(None, [*parts, evidence.estimates(estimates), tools.evidence_line(said.evidence)]))


def plan(planned: Planned) -> str:
    subtasks = [
        f"**{task.id}: {literal(task.title)}** · {literal(task.agent)}"
        + (tr(", after {after}", after=", ".join(task.after)) if task.after else "")
        + f"\n  {inline(task.instruction)}"
        for task in planned.subtasks
    ]
    listed = bullets(tr("Plan") if planned.round == 1 else tr("Plan for round {round}", round=planned.round), subtasks)
    return paragraphs(
        listed or tr("The results are enough."), bullets(tr("Mended by Homeroom"), map(literal, planned.repairs))
    )


def hold(held: events.Held) -> str:
    """Plain text: why a person is needed, and what each button does."""
    if held.topic == "conflict":
        return tr(
            "A conflict on the whiteboard's “{title}” needs a person. {why}\nApprove takes the new value; "
            "Reject keeps the current one.",
            title=held.title,
            why=held.why,
        )
    reject = tr("Reject ends the session") if held.vital else tr("Reject goes on without it")
    why = (
        tr("needs a person. {why} Approve goes on with it as it is", why=held.why)
        if held.why
        else tr("waits for approval. Approve goes on")
    )
    return tr("“{title}” {why}; Send back has it done again; {reject}.", title=held.title, why=why, reject=reject)


def choice(chose: events.Chose) -> str:
    profile = ", ".join(
        value if name == "field" else f"{value} {name}" for name, value in chose.profile.items() if value != "low"
    )
    return tr("Chose {choice}. {why}", choice=chose.choice, why=chose.why) + (f" ({profile})" if profile else "")


def _stance(turn: events.Spoke, state: State) -> list[str]:
    parts = [tr("cutting in")] if turn.cut_in else []
    if not positions.is_open_ended(state):
        earlier = [each.payload.position for each in state.turns[:-1] if each.payload.agent == turn.agent]
        moved = [before for before in list(filter(None, earlier))[-1:] if before != turn.position]
        parts.append(" → ".join([*moved, turn.position]) if turn.position else tr("no vote cast"))
    return [
        *parts,
        *([tr("to {to}", to=turn.to)] if turn.to else []),
        *([tr("moves to close")] if turn.moves_to_close else []),
    ]


def _numbered(title: str, items: list[str]) -> str:
    return (
        "\n".join([f"**{title}**", *(f"{n}. {inline(item)}" for n, item in enumerate(items, start=1))]) if items else ""
    )
