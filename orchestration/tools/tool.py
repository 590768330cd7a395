"""What a tool is, whatever its source."""

from dataclasses import dataclass, field
from typing import Any

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    safe: bool
    # The server's own word. It is shown by `doctor`, and permits nothing.
    read_only_hint: bool = False
    # How long its results hold.
    expires_hours: float | None = None


@dataclass(frozen=True)
class Output:
    text: str
    files: dict[str, bytes] = field(default_factory=dict)


class ToolError(Exception):
    """`kind` is the error's type, as the agent is told it."""

    def __init__(self, kind: str, message: str, *, in_doubt: bool = False) -> None:
        super().__init__(message)
        self.kind = kind
        # The call was sent and no answer came, so it may have taken effect.
        self.in_doubt = in_doubt


def shortened(text: str, most: int) -> str:
    """Its start and its end, where errors and totals are."""
    if len(text) <= most:
        return text
    tail = most // 4
    return f"{text[: most - tail]}\n[… {len(text) - most:,} characters left out by Homeroom …]\n{text[-tail:]}"
