"""One short answer, for a plain question or a follow-up. It is never a decision."""

from orchestration.calling.caller import Caller, Question
from orchestration.classrooms.budgets import explain
from orchestration.classrooms.classroom import ANSWER, ANSWERER
from orchestration.log.events import Answered, Payload
from orchestration.log.state import State
from orchestration.log.steps import Step, Turn
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.modes.mode import Mode
from orchestration.modes.shared import findings, rounds
from orchestration.prompts import forms
from orchestration.prompts.prompt import Prompt
from orchestration.text.language import tr

_TASK = (
    "Answer the question itself, at once. If what you were given does not hold the answer, say so, and do not guess."
)


class AnswerShortly(Turn):
    """Give the answer."""


def _next_steps(state: State) -> list[Step]:
    if state.out_of_budget:
        return [rounds.fail(explain(state.out_of_budget))]
    return [AnswerShortly(key=f"short:{state.routed_seq}:{state.newest_note}", agent=ANSWERER)]


async def _answer(caller: Caller, _: AnswerShortly) -> Payload:
    answer = forms.Field("answer", "in at most 60 words", forms.text(forms.SPEECH_CHARACTERS), required=True)
    form = forms.form("short_answer", answer, findings.citing(caller.state))
    try:
        reply = await caller.ask(Question(lambda state: Prompt(state, caller.member, _TASK), form, dict))
    except UnusableReply as error:
        if not error.prose:
            raise ProviderError(str(error)) from error
        reply = {"answer": error.prose}
    return Answered(
        agent=ANSWERER, note=0, to=caller.state.start.by, text=reply["answer"], cites=reply.get("cites", [])
    )


MODE = Mode(
    name=ANSWER,
    next_steps=_next_steps,
    tasks={AnswerShortly: _answer},
    setting="Someone on a team has asked you a question in their chat.",
    activity=lambda _: tr("Answering"),
    progress=lambda _: "",
)
