"""What leads, who holds what, who moved, and how ideas rank. No model has a say in it."""

from orchestration.log import ballots, positions
from orchestration.log.events import Payload, Spoke
from orchestration.log.state import State
from orchestration.log.verdict import Change, Dissent, IdeaGroup, Standing, Vote
from orchestration.text.novelty import says_something_new
from orchestration.text.options import distinct, same_option

IDEAS_PER_TURN = 3


def names_in_play(state: State) -> list[str]:
    """Words that say nothing by themselves: "I agree with Skeptic on Postgres" is not an argument."""
    return [*(member.name for member in state.classroom.members), *positions.options(state)]


def has_substance(text: str, state: State) -> bool:
    return says_something_new(text, [state.start.question], names_in_play(state))


def in_known_words(result: Payload, state: State) -> Payload:
    """Word a turn as the log words things by now: two agents who propose one thing cast one vote."""
    if not isinstance(result, Spoke) or not result.position:
        return result
    if positions.is_open_ended(state):
        ideas = distinct([same_option(idea, all_ideas(state)) or idea for idea in result.ideas])
        return result.model_copy(update={"ideas": ideas, "position": ideas[0]})
    position = same_option(result.position, positions.options(state)) or result.position
    return result.model_copy(update={"position": position})


def opening_vote(state: State) -> Vote:
    order = [agent.name for agent in state.classroom.agents]
    opening = (turn for turn in state.payloads(Spoke) if turn.round == 1)
    return positions.vote(state, sorted(opening, key=lambda turn: order.index(turn.agent)))


def deciding_votes(state: State) -> dict[str, int]:
    """The ballots' or, if none could be read, the agents'."""
    count = ballots.deciding(state)
    if count:
        return count.tally.votes
    return {
        option: len(agents) for option, agents in positions.vote(state, positions.of_our_own(state).values()).items()
    }


def leaders(state: State) -> list[str]:
    votes = deciding_votes(state)
    return [option for option, number in votes.items() if number == max(votes.values())]


def standing(state: State) -> Standing:
    if positions.is_open_ended(state):
        return "ideas"
    counts = list(deciding_votes(state).values())
    if not counts:
        return "no_vote"
    if len(counts) == 1:
        return "consensus" if counts[0] > 1 else "unopposed"
    return "majority" if counts[0] * 2 > sum(counts) else "split"


def changes(state: State) -> list[Change]:
    found: list[Change] = []
    held: dict[str, str] = {}
    for turn in state.payloads(Spoke):
        if not turn.position or positions.is_open_ended(state):
            continue
        before = held.get(turn.agent, turn.position)
        if not (ballots.is_for(state, before, turn.position) or ballots.is_for(state, turn.position, before)):
            reason = turn.change_reason if has_substance(turn.change_reason, state) else None
            found.append(Change(agent=turn.agent, round=turn.round, before=before, after=turn.position, reason=reason))
        held[turn.agent] = turn.position
    return found


def dissent(state: State, recommended: str | None) -> list[Dissent]:
    """Everyone who does not hold the recommended option, with their last real argument for their own."""
    found = []
    for agent, last in positions.latest(state).items():
        if positions.is_open_ended(state) or not last.position or ballots.is_for(state, last.position, recommended):
            continue
        own = [t.payload.text for t in state.turns if (t.payload.agent, t.payload.position) == (agent, last.position)]
        argument = next((text for text in reversed(own) if has_substance(text, state)), last.text)
        found.append(Dissent(agent=agent, position=last.position, confidence=last.confidence, argument=argument))
    return found


def all_ideas(state: State) -> list[str]:
    return list(dict.fromkeys(idea for turn in state.payloads(Spoke) for idea in turn.ideas))


def rank_ideas(state: State, themes: list[tuple[str, list[int]]]) -> list[IdeaGroup]:
    """Rank the moderator's themes, given as titles with idea numbers. An idea that it left out stands alone.

    Each agent's last list gives 3, 2 and 1 points, and one agent counts once for a theme.
    """
    unplaced = dict(enumerate(all_ideas(state), start=1))
    groups = [(title, [unplaced.pop(number) for number in numbers if number in unplaced]) for title, numbers in themes]
    groups += [(idea, [idea]) for idea in unplaced.values()]
    ranked = []
    for title, ideas in groups:
        points = {
            agent: max((IDEAS_PER_TURN - place for place, idea in enumerate(turn.ideas) if idea in ideas), default=0)
            for agent, turn in positions.of_our_own(state).items()
        }
        backers = [agent for agent, given in points.items() if given]
        if ideas:
            ranked.append(IdeaGroup(title=title, ideas=ideas, agents=backers, points=sum(points.values())))
    return sorted(ranked, key=lambda group: (-group.points, -len(group.agents)))
