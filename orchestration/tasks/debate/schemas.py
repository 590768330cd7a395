"""JSON schemas of a debate's replies."""

from orchestration import steps, tally
from orchestration.state import State
from orchestration.tasks import ground
from orchestration.tasks.shapes import (
    PHRASE_CHARACTERS,
    SENTENCE_CHARACTERS,
    SPEECH_CHARACTERS,
    Schema,
    listing,
    one_of,
    record,
    sentence,
    text,
)

OTHER = "Other"
PEOPLE = "the team"
NOBODY = "nobody"


def frame(state: State, bounded: bool) -> Schema:
    fields: Schema = {}
    if state.classroom.outcome == "auto":
        fields["kind"] = one_of(["choice", "open"])
    if state.classroom.outcome != "ideas":
        fields["options"] = listing(text(PHRASE_CHARACTERS, bounded), 5, bounded)
    return record("frame", **fields, questions=listing(sentence(bounded), 3, bounded))


def turn(state: State, step: steps.Speak, has_spoken: bool, bounded: bool) -> Schema:
    options = state.options(step.reads_to)
    # The argument comes first, so that the position follows from it.
    fields = {"argument": text(SPEECH_CHARACTERS, bounded, least=0 if has_spoken else 80)}
    if state.open_ended:
        fields["ideas"] = listing(sentence(bounded), tally.IDEAS_PER_TURN, bounded, least=1)
    elif options:
        fields |= {"position": one_of([*options, OTHER]), "other_option": text(PHRASE_CHARACTERS, bounded)}
    else:
        fields["position"] = text(PHRASE_CHARACTERS, bounded)
    if has_spoken and not state.open_ended:
        fields["change_reason"] = text(SENTENCE_CHARACTERS, bounded)
    if step.round > 1:
        others = (agent.name for agent in state.classroom.speakers if agent.name != step.agent)
        fields |= {"to": one_of([NOBODY, *others]), "move": one_of(["speak", "pass", "close"])}
    return record("turn", **fields, **ground.schema(state, bounded))


def choice(names: list[str], bounded: bool) -> Schema:
    return record("floor", next=one_of(names), question=text(SENTENCE_CHARACTERS, bounded))


def answer(bounded: bool) -> Schema:
    return record("answer", answer=text(SPEECH_CHARACTERS, bounded))


def summary(bounded: bool) -> Schema:
    points = listing(sentence(bounded), 3, bounded)
    return record("summary", agreed=points, refuted=points, disputed=points, goal=sentence(bounded))


def verdict(state: State, bounded: bool) -> Schema:
    points = listing(sentence(bounded), 3, bounded, least=1)
    fields: Schema = {}
    if state.open_ended:
        numbers = listing({"type": "integer"}, 8, bounded)
        fields["themes"] = listing(record("theme", title=text(PHRASE_CHARACTERS, bounded), ideas=numbers), 6, bounded)
    elif leaders := tally.leaders(state):
        fields["option"] = one_of(leaders)
    return record(
        "verdict",
        **fields,
        recommendation=text(SPEECH_CHARACTERS, bounded, least=12),
        reasons=points,
        assumptions=points,
        risks=points,
        alternatives=points,
        would_overturn=sentence(bounded),
    )
