"""Reviewing a draft: pass it, or reject it with ranked changes."""

import json
from functools import partial

from orchestration import events, steps
from orchestration.memory.in_session import Prompt, summed_up
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.prompting import quote, section
from orchestration.state import State
from orchestration.tasks import fields, ground, shapes
from orchestration.tasks.caller import Caller, Question
from orchestration.tasks.fields import Fields
from orchestration.tasks.kit import outcome_text

MOST_CHANGES = 5
DECISIONS = {"pass": True, "passed": True, "通过": True, "reject": False, "rejected": False, "不通过": False}


async def review(caller: Caller, step: steps.Review) -> events.Payload:
    try:
        read = await caller.ask(
            Question(partial(_prompt, step), partial(_schema, caller.state), partial(_read, caller))
        )
    except (ProviderError, UnusableReply) as error:
        return events.Passed(agent=step.agent, task="turn", number=caller.state.round, why=str(error))
    return events.Reviewed(**caller.signature() | read)


def material(state: State, step: steps.Review) -> str:
    own = [review.payload for review in state.reviews if review.payload.agent == step.agent]
    asked = section("You last asked for:", map(quote, own[-1].changes if own else []))
    uses = (state.tool_use(call.id) for call in (step.draft.evidence.calls if step.draft.evidence else []))
    lines = (
        f"{use.call.tool}({json.dumps(use.call.arguments, ensure_ascii=False)}) → {quote(outcome_text(use))}"
        for use in uses
    )
    calls = section("The tool calls behind it, from the log:", lines)
    draft = f"{summed_up(step.draft)}\nThe draft in full: {quote(step.draft.text)}"
    return "\n\n".join(filter(None, [draft, calls, asked]))


def _prompt(step: steps.Review, state: State) -> Prompt:
    task = [
        "Review the draft from your role. Reject it only for faults that must be mended before it is used.",
        "Reply with a JSON object:",
        '- "comment": your judgement, in at most 60 words',
        f'- "changes": up to {MOST_CHANGES} changes that it needs, the most important first, or none. '
        "If one that you asked for is still not made, copy its words",
        '- "decision": "pass" or "reject"',
        *ground.instructions(state),
    ]
    return Prompt(state, state.classroom.member(step.agent), state.seq, "\n".join(task), material=material(state, step))


def _schema(state: State, bounded: bool) -> shapes.Schema:
    return shapes.record(
        "review",
        comment=shapes.text(shapes.SPEECH_CHARACTERS, bounded, least=12),
        changes=shapes.listing(shapes.sentence(bounded), 3, bounded),
        decision=shapes.one_of(["pass", "reject"]),
        **ground.schema(state, bounded),
    )


def _read(caller: Caller, reply: Fields) -> Fields:
    passed = DECISIONS.get(fields.phrase(reply.get("decision")).lower())
    changes = fields.items(reply.get("changes"), MOST_CHANGES)
    if passed is None:
        raise ValueError('"decision" must be "pass" or "reject"')
    if not (passed or changes):
        raise ValueError('a rejection needs "changes"')
    said = {"text": fields.text(reply.get("comment")), "passed": passed, "changes": changes}
    return said | ground.read(reply, caller.state, caller.member.name, caller.state.seq)
