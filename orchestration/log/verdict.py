"""What a session concludes. Code fills in the counts and caveats; the moderator writes only the `Reasoning`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from orchestration.classrooms.budgets import Budget

StopReason = Literal[
    "consensus",
    "clear_count",
    "no_new_points",
    "stalemate",
    "completed",
    "max_rounds",
    "budget",
    "wrapped_up",
    "stopped",
    "failed",
]
Standing = Literal["consensus", "majority", "split", "unopposed", "no_vote", "ideas", "result", "findings"]
Severity = Literal["high", "medium", "low"]
# Until format 2 a model chose among "fact", "guess" and "to_confirm", so only `checked` makes a claim a fact.
Mark = Literal["fact", "opinion", "estimate", "guess", "to_confirm"]
# Each option with the agents who hold it, the most held first.
Vote = dict[str, list[str]]


class Fact(BaseModel):
    model_config = ConfigDict(frozen=True)


class Usage(Fact):
    calls: int
    input_tokens: int
    output_tokens: int
    # The part of the totals that is a worst case, because a call was cut off or its provider reported nothing.
    unconfirmed_tokens: int
    cost: float | None


class Estimate(Fact):
    expected_tokens: int
    most_tokens: int
    # None when a price is unknown.
    expected_cost: float | None
    most_cost: float | None
    # A budget under this will probably end the session early.
    enough: Budget
    # A budget under this has no room for one round and the verdict, and is refused.
    least: Budget | None = None


class Claim(Fact):
    text: str
    mark: Mark = "opinion"
    source: str = ""
    author: str
    # For a write to the whiteboard: the entry's name, and the version of it that the writer had been shown.
    key: str = ""
    base: int = 0
    expires_at: float | None = None
    # Code has found it in the evidence.
    checked: bool = False


class Entry(Fact):
    """A version of an entry on the whiteboard."""

    author: str
    claim: Claim
    version: int
    seq: int


class ToolRecord(Fact):
    id: str
    agent: str
    tool: str
    ran: bool
    error: str | None
    # The tools that its code called.
    inner: list[str]


class MadeFile(Fact):
    id: str
    name: str
    size: int


class Conclusion(Fact):
    """Where one agent, stage or subtask came out."""

    agent: str
    title: str
    text: str
    confidence: float | None
    affects: str
    claims: list[Claim]
    sources: list[str] = []


class Dissent(Fact):
    agent: str
    position: str
    confidence: float | None
    argument: str


class Change(Fact):
    agent: str
    round: int
    before: str
    after: str
    reason: str | None


class IdeaGroup(Fact):
    title: str
    ideas: list[str]
    agents: list[str]
    points: int


class Finding(Fact):
    """A fault that a review has found."""

    fault: str
    fix: str
    severity: Severity
    # Its evidence: by number, or words that code has found in the question.
    cites: list[int]
    quote: str
    agents: list[str]


class Tally(Fact):
    """The blind ballots of one count."""

    # The most first.
    votes: dict[str, int]
    unread: int

    @property
    def cast(self) -> int:
        return sum(self.votes.values())

    @property
    def lead(self) -> int:
        first, second, *_ = [*self.votes.values(), 0, 0]
        return first - second


class Reasoning(Fact):
    option: str | None = None
    recommendation: str = ""
    reasons: list[str] = []
    assumptions: list[str] = []
    risks: list[str] = []
    alternatives: list[str] = []
    would_overturn: str = ""
    next_steps: list[str] = []
    # The numbers of the evidence that it rests on.
    cites: list[int] = []
    # Why the moderator thinks that the count is wrong, if it does.
    objection: str = ""


class DraftVerdict(Reasoning):
    """A mode's part of the verdict."""

    standing: Standing
    # None where no ballot was cast or could be read.
    count: Tally | None = None
    # The agents' own positions.
    opening_vote: Vote = {}
    final_vote: Vote = {}
    dissent: list[Dissent] = []
    changes: list[Change] = []
    ideas: list[IdeaGroup] = []
    findings: list[Finding] = []
    # In a mode with no vote: what was achieved in a few words, the work itself, and its JSON under an output schema.
    outcome: str = ""
    result: str = ""
    data: JsonValue = None
    conclusions: list[Conclusion]
    caveats: list[str]

    @property
    def upshot(self) -> str:
        return ": ".join(filter(None, [self.option, self.recommendation])) or self.outcome


class Verdict(DraftVerdict):
    stop_reason: StopReason
    whiteboard: list[Entry]
    # Its figures that are in no evidence.
    estimates: list[str] = []
    usage: Usage
