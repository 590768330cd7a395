"""When a debate counts ballots, and which it still wants."""

from itertools import count as naturals
from itertools import islice

from orchestration.log import ballots, evidence, positions
from orchestration.log.ballots import Count
from orchestration.log.events import CountOpened, Grouped, Resumed
from orchestration.log.state import State
from orchestration.log.steps import Record, Step
from orchestration.modes.debate.state import Debate
from orchestration.modes.debate.steps import Cast, Group
from orchestration.modes.debate.stopping import brought_news
from orchestration.text import figures


def pools_first(state: State) -> bool:
    """Agents may hold evidence that nobody else has, so they speak before anything is counted."""
    speakers = state.classroom.speakers
    return state.agents_can_dig or any(agent.briefing or agent.tools or agent.classroom for agent in speakers)


def under_way(debate: Debate) -> list[Step]:
    """The steps of a count that has been opened."""
    count = debate.count
    if count is None:
        return []
    cast = {ballot.index for ballot in count.ballots}
    indexes = islice((index for index in naturals() if index not in cast), ballots.still_wanted(count.tally))
    steps: list[Step] = [
        Cast(key=f"ballot:{count.opened.seq}:{index}", count=count.opened, index=index) for index in indexes
    ]
    if steps or debate.state.last_seq(Grouped) > count.opened.seq:
        return steps
    return [Group(key=f"group:{count.opened.seq}", wordings=tuple(count.tally.votes))] if _unsettled(count) else []


def first(debate: Debate) -> list[Step]:
    """A count that need not wait for anyone's turn."""
    return [] if debate.count or pools_first(debate.state) else [_opening(debate.state, with_points=False)]


def again(debate: Debate) -> list[Step]:
    """After a round. Evidence overturns a clear count, and argument breaks a close one."""
    state, count = debate.state, debate.count
    if count is None:
        return [_opening(state, with_points=False)]
    since = count.opened.seq
    reads_points = bool(count.tally.votes) and not (count.clear or debate.sides_were_taken_unaware)
    # Opening turns are followed by a round on the crux, unless there is to be none, or there is only a sum to check.
    has_no_crux = state.round >= state.round_limit or debate.checkable
    argued = debate.turns and debate.turns[-1].seq > since and (state.round > 1 or has_no_crux)
    mended = not count.tally.votes and state.last_seq(Resumed) > since
    if is_stale(count) or mended or (reads_points and argued and brought_news(debate)):
        return [_opening(state, with_points=reads_points)]
    return []


def is_stale(count: Count) -> bool:
    state, since = count.state, count.opened.seq
    return state.last_revised > since or any(item.seq > since for item in evidence.pooled(state))


def _opening(state: State, *, with_points: bool) -> Step:
    # Guesses at a figure would anchor the ballots.
    framed = ballots.framed_options(state)
    options = [option for option in positions.options(state) if option in framed or not figures.alone(option)]
    opened = CountOpened(options=options, with_points=with_points)
    return Record(key=f"count:{state.last_seq(CountOpened)}", payload=opened)


def _unsettled(count: Count) -> bool:
    """Some answer is neither a listed option nor a figure, so it may be another's wording."""
    listed, said = ballots.framed_options(count.state), count.tally.votes
    return len(said) > 1 and any(answer not in listed and not figures.alone(answer) for answer in said)
