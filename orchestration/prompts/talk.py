"""What a member is shown of what the others have said and made."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from orchestration.classrooms.classroom import Member
from orchestration.log import claims
from orchestration.log.events import Answered, Compacted, Event, Produced, Spoke, Summarized
from orchestration.log.state import State
from orchestration.prompts.parts import Line, paragraphs, quote, section
from orchestration.text.words import without_names

Said = Event[Spoke | Answered]

# How many of the claims in turns that a summary has replaced are still listed.
CLAIMS_KEPT = 12


@dataclass(frozen=True)
class View:
    """A record of the older talk, and the turns that it does not cover."""

    record: str
    said: list[Said]
    # With these names taken out, it gives the points alone: no speakers, and no positions to count.
    hidden: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        if self.hidden:
            points = (f"- {quote(event.payload.text)}{_estimates(event.payload)}" for event in self.said)
            text = paragraphs(self.record, section("Points that agents made. They are opinions, not evidence:", points))
            return without_names(text, list(self.hidden), "an agent")
        return paragraphs(self.record, section("The debate:", (_line(event.payload) for event in self.said)))


@dataclass(frozen=True)
class Talk:
    state: State
    member: Member
    # It may read what agents said up to this seq. What people said is never hidden.
    reads_to: int

    named: ClassVar[bool] = True

    def views(self) -> Iterator[View]:
        """What its memory strategy asks for, and then whatever is shorter."""
        memory = self.member.memory
        if memory.strategy != "summary":
            yield View("", self.everything()[-memory.size :] if memory.strategy == "window" else self.everything())
        yield self.shortest()

    def everything(self, after: int = 0) -> list[Said]:
        said: list[Said] = [*self.state.turns, *self.state.logged(Answered)]
        return sorted([event for event in said if after < event.seq <= self.reads_to], key=lambda event: event.seq)

    def shortest(self) -> View:
        """That leaves nothing out."""
        state = self.state
        summaries = [event.payload for event in state.logged(Summarized) if event.seq <= self.reads_to]
        parts, covers = ([_summary(summaries[-1])], summaries[-1].covers) if summaries else ([], 0)
        compactions = [made for made in state.payloads(Compacted) if made.covers <= self.reads_to]
        if compactions and compactions[-1].covers > covers:
            parts.append(section("The secretary's record of the debate so far:", map(quote, compactions[-1].points)))
            covers = compactions[-1].covers
        # A summary stands in for opinions. Facts and estimates keep their labels, lest one pass for the other.
        replaced = (claim for turn in state.turns if turn.seq <= covers for claim in turn.payload.claims)
        made = {claim.text: claim for claim in replaced if claim.mark != "opinion" and not claim.key}
        parts.append(section("Claims made earlier:", map(claims.for_prompt, list(made.values())[-CLAIMS_KEPT:])))
        return View(paragraphs(*parts), self.everything(covers))


def summed_up(product: Produced) -> str:
    return f"{quote(product.title)}, by {product.agent}: {quote(product.conclusion)}{_findings(product)}"


def _summary(summary: Summarized) -> list[Line]:
    lists = {"Agreed": summary.agreed, "Refuted": summary.refuted, "Disputed": summary.disputed, "Goal": [summary.goal]}
    lines = (f"{label}: {quote(item)}" for label, items in lists.items() for item in items)
    return section(f"The moderator's summary after round {summary.round}:", lines)


def _line(said: Spoke | Answered) -> str:
    if isinstance(said, Answered):
        return f"{said.agent}, answering {said.to.name}: {quote(said.text)}"
    stance = f", for {quote(said.position)}" if said.position and not said.ideas else ""
    ideas = f" Ideas: {', '.join(map(quote, said.ideas))}" if said.ideas else ""
    to = f", to {said.to}" if said.to else ""
    # The words have a line of their own, as among nameless points, so that they are stored once for both.
    return f"{said.agent}, round {said.round}{stance}{to}:{ideas}{_findings(said)}\n- {quote(said.text)}"


def _estimates(said: Spoke | Produced | Answered) -> str:
    return f" (Estimates, in no evidence: {', '.join(said.estimates)})" if said.estimates else ""


def _findings(said: Spoke | Produced) -> str:
    sure = "" if said.confidence is None else f" ({said.confidence:.0%} sure)"
    affects = f" Affects: {quote(said.affects)}" if said.affects else ""
    if said.evidence and said.evidence.false_citations:
        sure += " (It cites a tool call that never ran.)"
    cites = f" Cites {''.join(f'[{number}]' for number in said.cites)}." if said.cites else ""
    return (
        sure
        + cites
        + _estimates(said)
        + affects
        + (f" Claims: {', '.join(map(claims.for_prompt, said.claims))}" if said.claims else "")
    )
