"""A toy mode, whole: every agent makes one pitch, and the surest wins. docs/development.md walks through it."""

from typing import Literal

from orchestration.base.definitions import Definition
from orchestration.calling.caller import Question
from orchestration.log.events import Contribution
from orchestration.log.steps import Turn
from orchestration.log.verdict import DraftVerdict
from orchestration.modes.mode import Mode
from orchestration.modes.shared import rounds
from orchestration.prompts import forms
from orchestration.prompts.prompt import Prompt


class PitchKeys(Definition):
    most_words: int = 30


class Pitch(Turn):
    """Make a pitch."""


class Pitched(Contribution):
    """An agent made its pitch."""

    kind: Literal["pitched"] = "pitched"


def next_steps(state):
    if rounds.is_ending(state):
        return rounds.last_steps(state)
    done = {pitch.agent for pitch in state.payloads(Pitched)}
    wanted = [Pitch(key=f"pitch:{agent.name}", agent=agent.name) for agent in state.available if agent.name not in done]
    return wanted or [rounds.close(state, "completed")]


async def pitch(caller, _):
    words = caller.state.classroom.own(PitchKeys).most_words
    form = forms.form(
        "pitch",
        forms.Field("text", f"your answer, in at most {words} words", forms.SENTENCE, required=True),
        forms.Field("confidence", "how sure you are, from 0 to 1", forms.CONFIDENCE),
    )
    said = await caller.ask(Question(lambda state: Prompt(state, caller.member, "Make your pitch."), form, dict))
    return Pitched(**caller.signature() | said)


def verdict(state, _):
    best = max(state.payloads(Pitched), key=lambda each: each.confidence or 0)
    return DraftVerdict(
        standing="result", outcome=f"{best.agent} wins", recommendation=best.text, conclusions=[], caveats=[]
    )


MODE = Mode(
    name="pitches",
    label="Pitches: the surest wins",
    keys=PitchKeys,
    next_steps=next_steps,
    tasks={Pitch: pitch},
    verdict=verdict,
    activity=lambda _: "Pitching",
)
