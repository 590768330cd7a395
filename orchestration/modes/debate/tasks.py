"""A debate's calls, and the event that each reply becomes."""

import re
from functools import partial

from orchestration.calling.caller import Caller, Question
from orchestration.log import evidence, positions
from orchestration.log.events import FloorGiven, Framed, Passed, Payload, Routed, Spoke, Summarized
from orchestration.log.state import State
from orchestration.log.verdict import Verdict
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.modes.debate import prompts, steps, tally
from orchestration.modes.debate.hearing import Hearing
from orchestration.modes.debate.state import DebateKeys
from orchestration.modes.shared import delegation, findings
from orchestration.prompts import values
from orchestration.prompts.values import Fields
from orchestration.text import figures, options, words
from orchestration.text.novelty import share_in
from orchestration.text.reasons import choice_in

_SUMMARY_LISTS = ("agreed", "refuted", "disputed")
# The share of a point's words that a turn must hold.
SAID_IT = 0.75


async def frame(caller: Caller, _: steps.Frame) -> Payload:
    try:
        reply = await caller.ask(Question(prompts.frame, prompts.frame_form(caller.state), dict))
    except UnusableReply:  # The agents' own positions become the options.
        reply = {}
    return framed(caller.state, reply)


def framed(state: State, reply: Fields) -> Framed:
    question, outcome = state.start.question, state.classroom.own(DebateKeys).outcome
    named, offered = prompts.spelt_out(question), options.without_reasons(reply.get("options", []), question)
    if named:
        offered = named
    # The moderator has not worked the answer out, and its guesses would anchor the blind round.
    elif options.asks_for_a_figure(question) or (reply.get("checkable") and not options.is_either_or(question)):
        offered = []
    # Small models call "order pizza or go out?" an open question, and then give its two answers.
    either_or = options.is_either_or(question) and len(offered) > 1
    open_ended = outcome == "ideas" or (not (named or either_or) and reply.get("kind") == "open")
    routed = state.last(Routed)
    checkable = not open_ended and reply.get("checkable", False)
    return Framed(
        agent=state.classroom.moderator.name,
        open_ended=open_ended,
        options=[] if open_ended else [option for option in offered if option.lower() != prompts.OTHER.lower()],
        # A sum holds all that is needed to work it out, and people are not asked twice.
        questions=[] if checkable or (routed and routed.questions) else reply.get("questions", []),
        checkable=checkable,
    )


async def choose(caller: Caller, step: steps.Choose) -> Payload:
    """If the moderator names nobody, the turn goes to whoever has waited longest."""
    names = [*step.among, *([prompts.PEOPLE] if step.people_too else [])]
    try:
        reply = await caller.ask(Question(prompts.choice, prompts.choice_form(step, names), dict))
        named, asks = reply["next"], reply["question"]
    except (ProviderError, UnusableReply) as error:
        said = error.prose or error.last_text if isinstance(error, UnusableReply) else ""
        named, asks = values.name_among(said, names), ""
    if named == prompts.PEOPLE and asks:
        return FloorGiven(agent=caller.member.name, to=None, question=asks)
    to = named if named in step.among else step.among[0]
    return FloorGiven(agent=caller.member.name, to=to, question=asks if to == named else "")


async def speak(caller: Caller, step: steps.Speak) -> Payload:
    state = caller.state
    if caller.agent.classroom:
        talk = next(Hearing(state, caller.member, step.reads_to).views()).text
        given = f"You speak as one member of a larger debate, in this role: {caller.agent.role}\n\n{talk}".strip()
        return await delegation.delegate(caller, state.start.question, given, partial(_from_report, state))

    def read(reply: Fields) -> Fields | None:
        turn = spoken(state, step, reply)
        return turn and turn | findings.read(reply, caller.state, step.agent, step.reads_to)

    why = ""
    try:
        said = await caller.ask(Question(partial(prompts.turn, step), prompts.turn_form(state, step), read))
    except (ProviderError, UnusableReply) as error:
        # Plain prose is worth reading, though it casts no vote.
        said, why = {"text": error.prose} if isinstance(error, UnusableReply) and error.prose else None, str(error)
    if step.cuts_in_on and (why or not said):
        return Passed(agent=step.agent, task="cut_in", number=step.cuts_in_on, why=why)
    if not said:
        return Passed(agent=step.agent, task="turn" if why else "pass", number=step.round, why=why)
    return Spoke(**caller.signature() | said, cut_in=bool(step.cuts_in_on))


def spoken(state: State, step: steps.Speak, reply: Fields) -> Fields | None:
    """The fields of a `Spoke` that the model supplies, or None if it passes."""
    move, argument, undisclosed = reply.get("move"), reply["argument"], evidence.kept_back(state, step.agent)
    discloses = [undisclosed[number] for number in sorted(reply.get("share", []))]
    # An agent that has just run a tool or shares something has news, whatever it calls its move.
    has_news = discloses or any(use.step == step.key for use in state.tool_uses)
    if move == "pass" and not (has_news and words.has_words(argument)):
        return None
    if step.cuts_in_on and not tally.has_substance(argument, state):
        return None
    if not words.has_words(argument):
        raise ValueError('"argument" is missing or empty')
    said = {"text": findings.without_labels(argument), "to": reply.get("to"), "moves_to_close": move == "close"}
    said |= {"discloses": discloses, "crux": reply.get("crux", ""), "point": _point(reply, state)}
    if not positions.is_open_ended(state):
        return said | {"position": _position(state, reply), "change_reason": reply.get("change_reason", "")}
    if not reply["ideas"]:
        raise ValueError('"ideas" is empty')
    return said | {"ideas": reply["ideas"], "position": reply["ideas"][0]}


def _point(reply: Fields, state: State) -> str:
    """One that only names an option gives way to the argument's first sentence."""
    point = reply.get("point", "")
    return point and words.clip(
        point if tally.has_substance(point, state) else words.sentences(reply["argument"])[0], 300
    )


def _position(state: State, reply: Fields) -> str:
    known, position = positions.options(state), str(reply["position"])
    if position.lower() in ("", prompts.OTHER.lower(), "其他"):
        position = reply.get("other_option", "")
        position = options.same_option(choice_in(position, known), known) or position
    else:
        position = options.match_option(position, known) or position
    # "None" is a real answer to "Which cache do we need?".
    if not words.has_words(position) or position.lower() in ("null", "n/a"):
        raise ValueError('"position" names no option')
    return position


def _from_report(state: State, verdict: Verdict, said: Fields) -> Payload:
    upshot, known = verdict.upshot, positions.options(state)
    if positions.is_open_ended(state):
        ideas = [group.title for group in verdict.ideas[: tally.IDEAS_PER_TURN]] or [values.phrase(upshot)]
        return Spoke(**said, ideas=ideas, position=ideas[0])
    position = options.match_option(verdict.option or "", known) or verdict.option or values.name_among(upshot, known)
    return Spoke(**said, position=position, change_reason=verdict.recommendation)


async def summarize(caller: Caller, step: steps.Summarize) -> Payload:
    def attributed(reply: Fields) -> Fields:
        lists = {name: [_with_speakers(item, caller.state) for item in reply[name]] for name in _SUMMARY_LISTS}
        if not any(lists.values()):  # It would replace the older turns with nothing.
            raise ValueError('"agreed", "refuted" and "disputed" are all empty')
        return reply | lists

    try:
        summary = await caller.ask(Question(partial(prompts.summary, step), prompts.SUMMARY, attributed))
    except (ProviderError, UnusableReply) as error:
        return Passed(agent=caller.member.name, task="summary", number=step.round, why=str(error))
    stated = "\n".join(item for name in _SUMMARY_LISTS for item in summary[name])
    estimates = figures.unfounded(stated, [text for _, text in await caller.known()])
    return Summarized(
        **summary, estimates=estimates, agent=caller.member.name, round=step.round, covers=caller.state.seq
    )


def _with_speakers(point: str, state: State) -> str:
    """Code does the naming: those whose turns hold most of the point's words."""
    names = [agent.name for agent in state.classroom.agents]
    point, since = words.without_names(point, names, "an agent"), state.last_seq(Summarized)
    said = {turn.sender for turn in state.turns if turn.seq > since and share_in(point, turn.payload.text) >= SAID_IT}
    speakers = ", ".join(name for name in names if name in said)
    return re.sub("^an agent", "An agent", point) + (f" ({speakers})" if speakers else "")


def closing(state: State) -> Question[Fields]:
    return Question(prompts.verdict, prompts.verdict_form(state), dict)
