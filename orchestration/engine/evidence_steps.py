"""What comes before any work on the evidence: reading files, searching the long ones, and renewing what has expired."""

from orchestration.log import events, evidence
from orchestration.log.state import State
from orchestration.log.steps import Conclude, Record, Search, Step, TakeIn


def with_files_read(state: State, steps: list[Step]) -> list[Step]:
    """Turns that are under way go on. A new one waits for the files itself, before it composes its prompt."""
    if unread := state.unread_files:
        # One at a time and the smallest first, which decides which of them there is room for whole.
        file = min(unread, key=lambda each: each.tokens)
        first: list[Step] = [TakeIn(key=f"file:{file.id}", file=file)]
    elif steps and (asked := state.search_due):
        first = [_search(state, asked)]
    else:
        return steps
    return first + _under_way(steps)


def with_expired_renewed(state: State, steps: list[Step]) -> list[Step]:
    """A safe call is made again, once in a round or after a pause. People are asked about the rest, once."""
    if not steps or state.closed or not (expired := evidence.expired(state)):
        return steps
    since = max(state.round_seq, state.last_seq(events.ByPerson))
    renewals = {use.call.renews: use for use in state.tool_uses}
    if any(use.call.renews and not use.result for use in state.tool_uses):
        return []
    asked = {number for doubted in state.payloads(events.Doubted) for number in doubted.numbers}
    doubtful = []
    for item in expired:
        use = state.tool_use(item.id) if item.kind == "tool" else None
        if not (use and use.call.safe) or state.start.origin or item.id in renewals:
            doubtful += [item.number] * (item.number not in asked)
        elif item.seq < since:
            call = use.call.model_copy(update={"id": _unused_id(state), "renews": item.id})
            again = events.ToolsRequested(agent=use.agent, step=f"renew:{item.id}", calls=[call])
            return [Record(key=again.step, payload=again)]
    if not doubtful:
        return steps
    return [Record(key=f"doubt:{doubtful[0]}", payload=events.Doubted(numbers=doubtful)), *_under_way(steps)]


def _under_way(steps: list[Step]) -> list[Step]:
    """Without those that would move the session on."""
    return [step for step in steps if not isinstance(step, Record | Conclude)]


def _unused_id(state: State) -> str:
    taken = {use.call.id for use in state.tool_uses}
    return next(name for number in range(10_000, 100_000) if (name := f"call{number}") not in taken)


def _search(state: State, asked: events.Event[events.Payload]) -> Search:
    long = [file.id for file, read in state.read_files if read.is_long]
    if isinstance(asked.payload, events.RoundOpened):
        return Search(
            key=f"search:{asked.seq}", asked_at=asked.seq, query=asked.payload.crux, files=tuple(long), for_crux=True
        )
    searched = max((each.asked_at for each in state.payloads(events.Searched) if not each.for_crux), default=0)
    new = [
        read.payload.file for read in state.logged(events.Attached) if read.seq > searched and read.payload.file in long
    ]
    # In a chat, and for a file that came with a reply, that reply says what is wanted of it.
    said = [reply.text for reply in state.payloads(events.Steered) if any(file.id in new for file in reply.files)]
    query = "\n".join(said if state.is_chat and said else [state.start.question, *said])
    return Search(key=f"search:{asked.seq}", asked_at=asked.seq, query=query, files=tuple(new or long), for_crux=False)
