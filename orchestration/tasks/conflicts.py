"""Settling a stale write on the whiteboard. Where no model can say, the entry stays as it is."""

from orchestration import claims, events, steps
from orchestration.memory.in_session import Prompt
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.prompting import quote
from orchestration.tasks import fields, shapes
from orchestration.tasks.caller import Caller, Question
from orchestration.tasks.fields import Fields
from orchestration.whiteboard import Conflict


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
    task = (
        f"The whiteboard's entry {quote(conflict.claim.key)}\nCurrent, from {current.author}: "
        f"{claims.for_prompt(current.claim)}\nProposed, by {conflict.writer}: {claims.for_prompt(conflict.claim)}\n"
        f'{lead}\nReply with a JSON object:\n- "why": one sentence\n- "keep": "current" or "proposed"'
    )

    def read(reply: Fields) -> tuple[bool, str]:
        if not (keep := fields.name_among(reply.get("keep"), ["current", "proposed"])):
            raise ValueError('"keep" must be "current" or "proposed"')
        return keep == "proposed", fields.line(reply.get("why"))

    return Question(
        lambda state: Prompt(state, caller.member, state.seq, task, material=""),
        lambda bounded: shapes.record(
            "choice", why=shapes.sentence(bounded), keep=shapes.one_of(["current", "proposed"])
        ),
        read,
    )
