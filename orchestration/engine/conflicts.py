"""Settling a stale write on the whiteboard. Where no model can say, the entry stays as it is."""

from orchestration.calling.caller import Caller, Question
from orchestration.log import claims, events, steps
from orchestration.log.whiteboard import Conflict
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.prompts import forms
from orchestration.prompts.parts import quote
from orchestration.prompts.prompt import Prompt


async def reread(caller: Caller, step: steps.Reread) -> events.Payload:
    task = (
        "The entry changed after you read the whiteboard. Choose the current one unless it is wrong or contradicts you."
    )
    try:
        insists, why = await caller.ask(_which(caller, step.conflict, task))
    except (ProviderError, UnusableReply) as error:
        insists, why = True, str(error)
    return events.Reconsidered(agent=step.agent, conflict=step.conflict.id, insists=insists, why=why)


async def arbitrate(caller: Caller, step: steps.Arbitrate) -> events.Payload:
    conflict = step.conflict
    try:
        takes_new, why = await caller.ask(_which(caller, conflict, "Two members disagree. Choose the better founded."))
    except (ProviderError, UnusableReply) as error:
        takes_new, why = False, f"The moderator could not decide. {error}"
    both = [conflict.claim, caller.state.board.entries()[conflict.claim.key].claim]
    kept, dropped = both if takes_new else both[::-1]
    return events.Arbitrated(
        agent=caller.member.name, conflict=conflict.id, takes_new=takes_new, kept=kept, dropped=dropped, why=why
    )


def _which(caller: Caller, conflict: Conflict, lead: str) -> Question[tuple[bool, str]]:
    current = caller.state.board.entries()[conflict.claim.key]
    task = [
        f"The whiteboard's entry {quote(conflict.claim.key)}",
        f"Current, from {current.author}: {claims.for_prompt(current.claim)}",
        f"Proposed, by {conflict.writer}: {claims.for_prompt(conflict.claim)}",
        lead,
    ]
    form = forms.form(
        "keep",
        forms.Field("why", "one sentence", forms.SENTENCE),
        forms.Field("keep", '"current" or "proposed"', forms.one_of(["current", "proposed"]), required=True),
    )
    return Question(
        lambda state: Prompt(state, caller.member, task), form, lambda r: (r["keep"] == "proposed", r["why"])
    )
