"""One agent that people talk with. It needs no steps: every reply names it, and a named agent answers in any mode."""

from orchestration.classrooms.classroom import CHAT
from orchestration.modes.mode import Mode
from orchestration.prompts.talk import Talk
from orchestration.text.language import tr

MODE = Mode(
    name=CHAT,
    next_steps=lambda _: [],
    setting="People on a team are talking with you alone, to see how you think in your role.",
    answers_from=lambda state, member: Talk(state, member, state.seq),
    activity=lambda _: tr("Answering"),
)
