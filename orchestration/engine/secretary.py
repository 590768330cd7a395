"""Compacting the talk. The secretary is not shown what people said, which so stays in one erasable place."""

from orchestration.calling.caller import Caller
from orchestration.log import events, steps
from orchestration.models.errors import ProviderError, TooLong, UnusableReply
from orchestration.models.messages import Message, fits
from orchestration.models.structured import ask_for
from orchestration.prompts import forms
from orchestration.prompts.parts import language_of, quote, two_messages
from orchestration.prompts.talk import Talk, View
from orchestration.text import words

_ROLE = "You are Secretary. Your role: keep the record that replaces the text above."
_POINTS = "at most 8 short sentences with every argument that still matters, who made it, and its figures"
_FORM = forms.form("compaction", forms.Field("points", _POINTS, forms.POINTS, required=True))


async def compact(caller: Caller, step: steps.Compact) -> events.Payload:
    state, covers = caller.state, 0
    view, question = Talk(state, caller.member, step.up_to).shortest(), state.start.question

    def messages(room: int) -> list[Message]:
        """With as many of the oldest uncovered turns as fit."""
        nonlocal covers
        for count in range(len(view.said), 0, -1):
            own = [View(view.record, view.said[:count]).text, [_ROLE, _FORM.instructions, language_of(question)]]
            composed = two_messages([f"A classroom of agents is debating: {quote(words.clip(question, 300))}"], own)
            if fits(composed, room):
                covers = view.said[count - 1].seq
                return composed
        raise TooLong

    try:
        reply, _ = await ask_for(
            caller.services.door, _FORM.request(caller.payer(), caller.model, messages), _FORM.read
        )
    except (ProviderError, UnusableReply) as error:
        if step.needed and not state.closed:  # A verdict can do without: it falls back to the count.
            raise ProviderError(f"The talk has outgrown a model, and could not be compacted. {error}") from error
        return events.Passed(agent=caller.member.name, task="compaction", number=state.round, why=str(error))
    return events.Compacted(covers=covers, points=reply["points"])
