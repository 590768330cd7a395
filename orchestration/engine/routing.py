"""Fitting the effort to the request: a short answer, a debate, a review, or some questions first."""

import re
from dataclasses import replace

from orchestration.calling.caller import Caller
from orchestration.log import events, steps
from orchestration.log.state import State
from orchestration.models.door import Door
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.models.ledger import OverBudget, Payer
from orchestration.models.structured import ask_for
from orchestration.prompts import forms
from orchestration.prompts.forms import Field
from orchestration.prompts.parts import language_of, quote, section, two_messages
from orchestration.text import options
from orchestration.text.size import estimate_tokens

MOST_QUESTIONS = 3
# A longer request has said what it is about, and a shorter one has no room for a plan to review.
BARE_TOKENS, PLAN_TOKENS = 11, 22
# "Monthly or annual pricing?" is a choice. "Was it March or April?" may be a matter of fact, and
# "Upgrade or not?" names no second option.
_NO_BARE_CHOICE = re.compile(
    r"(?i)\W*(?:wh[a-z]+|how|is|are|was|were|do|does|did|has|have|can|explain|tell|remind|review|check)\b"
    r"|[^\x00-\x7f]|.*\bor not\b"
)
_COMES_WITH = "It comes with"
# What the model calls each, and how it is told apart.
_KINDS: dict[str, tuple[events.Effort, str]] = {
    "inform": (
        "answer",
        "It asks for a fact, a definition, an explanation, a summary, or what was said or decided before. "
        'As in "What is a CDN?", "Who owns this?", "Sum this up" or "Remind me why we chose it".',
    ),
    "decide": (
        "debate",
        "It asks what the team should do, which option is best, or for ideas or advice, and it names its subject. "
        'As in "Should we raise the price of the Pro plan?" or "How can we cut churn?".',
    ),
    "review": (
        "review",
        "It asks to check a plan, a draft or a document for faults, gaps or risks. "
        'As in "Review this proposal" or "What is wrong with this plan?".',
    ),
    "unclear": (
        "ask",
        "It asks what to do, but never says what about, so nobody could answer. "
        'As in "Should we switch?", "Is it worth it?" or "Which one is better?".',
    ),
}
_MISSING = forms.form(
    "missing",
    Field(
        "questions",
        f"the 2 or {MOST_QUESTIONS} things that you most need to know",
        forms.records(
            "question",
            Field("ask", "a short question to the team", forms.SENTENCE),
            Field("assume", "the likeliest answer, as one whole sentence", forms.SENTENCE),
            most=MOST_QUESTIONS,
            least=2,
        ),
        required=True,
    ),
)


async def route(caller: Caller, _: steps.Route) -> events.Payload:
    """In doubt it is a debate, which is what the classroom is for."""
    state, door = caller.state, caller.services.door
    question, payer = state.start.question, replace(caller.payer(), agent="Routing")
    try:
        effort = await guess(door, payer, caller.model, question, _context(state), state.start.efforts)
        if effort != "ask":
            return events.Routed(effort=effort)
        task = [f"The team asks: {quote(question)}", _MISSING.instructions, language_of(question)]
        messages = two_messages(["A team's question cannot be answered until it says more."], task)
        reply, _reply = await ask_for(door, _MISSING.request(payer, caller.model, lambda _: messages), _MISSING.read)
    except (ProviderError, UnusableReply, OverBudget):
        return events.Routed(effort="debate")
    asked = [each for each in reply["questions"] if each["ask"]][:MOST_QUESTIONS]
    assumptions = [each["assume"] for each in asked if each["assume"]]
    return events.Routed(
        effort="ask" if asked else "debate", questions=[each["ask"] for each in asked], assumptions=assumptions
    )


async def guess(
    door: Door, payer: Payer, model: str, request: str, context: str, among: list[events.Effort]
) -> events.Effort:
    """`context` says what the request came with, if anything. Raises ProviderError, UnusableReply or OverBudget."""
    is_a_bare_choice = options.is_either_or(request) and not _NO_BARE_CHOICE.match(request)
    if not context and (is_a_bare_choice or options.named_in(request) or options.listed_under_heading(request)):
        return "debate"
    is_bare = estimate_tokens(request) <= BARE_TOKENS and not context
    # A small model also calls "Do we say yes to this customer?" unclear, and a request for ideas a review.
    unfit = {"ask": not is_bare, "review": not (_COMES_WITH in context or estimate_tokens(request) > PLAN_TOKENS)}
    kinds = {name: kind for name, kind in _KINDS.items() if kind[0] in among and not unfit.get(kind[0])}
    form = forms.form("route", Field("kind", "its kind", forms.one_of(kinds), required=True))
    listed = section("The kinds:", (f"{name}: {about}" for name, (_, about) in kinds.items()))
    messages = two_messages(
        ["You sort a team's requests. You never answer them.", listed],
        [context, f"The request: {quote(request)}", form.instructions],
    )
    reply, _ = await ask_for(door, form.request(payer, model, lambda _: messages, temperature=0), form.read)
    return kinds[reply["kind"]][0]


def _context(state: State) -> str:
    names = ", ".join(file.name for file in state.start.files if not file.problem)
    return " ".join(
        ["It follows an earlier answer."] * bool(state.start.follows) + [f"{_COMES_WITH} {names}."] * bool(names)
    )
