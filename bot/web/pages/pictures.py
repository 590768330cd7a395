"""The figures behind a session's pictures. The templates draw them."""

from dataclasses import dataclass
from graphlib import TopologicalSorter

from bot.narration import spending
from bot.web.pages.transcript import COLOURS, colour_of
from orchestration.log.state import State
from orchestration.models.ledger import total
from orchestration.modes.registry import mode_of
from storage.tables import CallRow

BOX_WIDTH, BOX_HEIGHT, GAP = 170, 52, 36


@dataclass(frozen=True)
class Cell:
    seq: int
    label: str
    confidence: float | None
    colour: int | None


@dataclass(frozen=True)
class Bar:
    label: str
    # Shares of the whole width.
    start: float
    width: float
    about: str
    colour: int | None = None
    failed: bool = False


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    title: str
    about: str
    done: bool


def positions(state: State) -> dict[str, dict[int, Cell]]:
    """Each agent's last contribution in each round. One position has one colour."""
    rows: dict[str, dict[int, Cell]] = {agent.name: {} for agent in state.classroom.speakers}
    colours: dict[str, int] = {}
    for event in state.contributions:
        said = event.payload
        passed = {True: "Pass", False: "Reject", None: None}[getattr(said, "passed", None)]
        label = getattr(said, "position", None) or passed or getattr(said, "title", "No vote")
        rows[said.agent][said.round] = Cell(
            event.seq, label, said.confidence, colours.setdefault(label, len(colours) % COLOURS)
        )
    return {agent: cells for agent, cells in rows.items() if cells}


def timeline(state: State, calls: list[CallRow]) -> tuple[dict[str, list[Bar]], float]:
    """Each member's calls, and the seconds shown. Long waits for people are closed up."""
    lanes: dict[str, list[tuple[float, float, CallRow]]] = {}
    skipped = busy_until = calls[0].started_at if calls else 0
    for call in calls:
        skipped += max(call.started_at - busy_until - 2, 0)
        end = call.ended_at or call.started_at
        busy_until = max(busy_until, end)
        lanes.setdefault(call.agent, []).append((call.started_at - skipped, end - call.started_at, call))
    whole = max(busy_until - skipped, 0.001)

    def bar(start: float, seconds: float, call: CallRow) -> Bar:
        outcome = call.error or (f"{seconds:.1f} s" if call.ended_at else "cut off, or under way")
        failed = bool(call.error) or not call.ended_at
        return Bar(
            call.agent,
            start / whole,
            max(seconds / whole, 0.004),
            f"{call.step}: {outcome}",
            colour_of(call.agent, state),
            failed,
        )

    return {agent: [bar(*each) for each in lane] for agent, lane in lanes.items()}, whole


def spend_by_agent(state: State, calls: list[CallRow]) -> list[Bar]:
    usage = {
        agent: total(call for call in calls if call.agent == agent) for agent in dict.fromkeys(c.agent for c in calls)
    }
    tokens = {agent: each.input_tokens + each.output_tokens for agent, each in usage.items()}
    most = max([1, *tokens.values()])
    return [
        Bar(agent, 0, tokens[agent] / most, spending.spent(usage[agent]), colour_of(agent, state)) for agent in usage
    ]


def graph(state: State) -> tuple[list[Box], list[tuple[Box, Box]]]:
    """A pipeline's stages or a plan's subtasks, each below what it waits for."""
    pieces = mode_of(state.classroom).pieces(state)
    needs = {name: piece.needs for name, piece in pieces.items()}
    levels: dict[str, int] = {}
    for name in TopologicalSorter(needs).static_order():
        levels[name] = max((levels[need] + 1 for need in needs[name]), default=0)
    rows = [[name for name in needs if levels[name] == level] for level in range(max(levels.values(), default=0) + 1)]
    widest, boxes = max(map(len, rows)), {}
    for level, row in enumerate(rows):
        for place, name in enumerate(row):
            x = (2 * place + widest - len(row)) * (BOX_WIDTH + GAP // 2) // 2
            piece = pieces[name]
            about = " · ".join(filter(None, [piece.agent, "done" if piece.done else "not done"]))
            boxes[name] = Box(x, level * (BOX_HEIGHT + GAP), piece.title, about, piece.done)
    return list(boxes.values()), [(boxes[need], boxes[name]) for name in needs for need in needs[name]]
