"""Answering a person who has named a member."""

from operator import itemgetter

from orchestration.calling.caller import Caller, Question
from orchestration.log import events, steps
from orchestration.log.state import State
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.models.ledger import OverBudget
from orchestration.modes.registry import mode_of
from orchestration.prompts import forms
from orchestration.prompts.parts import quoting
from orchestration.prompts.prompt import Prompt

_ASKS = "your direct answer to that, in the first person, at most 120 words"
_FORM = forms.form("answer", forms.Field("answer", _ASKS, forms.text(forms.SPEECH_CHARACTERS), required=True))


async def answer(caller: Caller, step: steps.Answer) -> events.Payload:
    def prompt(state: State) -> Prompt:
        task = quoting(f"{step.note.by.name} on the team has addressed you:", step.note)
        return Prompt(state, caller.member, task, mode_of(state.classroom).answers_from(state, caller.member))

    try:
        text = await caller.ask(Question(prompt, _FORM, itemgetter("answer")))
    except (ProviderError, UnusableReply, OverBudget) as error:
        if not (isinstance(error, UnusableReply) and error.prose):
            return events.Passed(agent=step.agent, task="answer", number=step.note.seq, why=str(error))
        text = error.prose
    return events.Answered(agent=step.agent, note=step.note.seq, to=step.note.by, text=text)
