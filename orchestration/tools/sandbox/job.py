"""One run of code, and the limits that both sandboxes keep."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from orchestration.text.words import safe_name
from orchestration.tools.tool import Arguments, Output, ToolError

MOST_PRINTED_BYTES = 1024 * 1024
MOST_FILES = 10
MOST_FILE_BYTES = 10 * 1024 * 1024
MOST_TOOL_CALLS = 20


@dataclass(frozen=True)
class Job:
    code: str
    files: dict[str, bytes]
    # Raises ToolError.
    call_tool: Callable[[str, Arguments], Awaitable[str]]

    def output(self, printed: str, after: dict[str, bytes]) -> Output:
        """With the files that are new or changed."""
        made: dict[str, bytes] = {}
        for name, data in after.items():
            if data and self.files.get(name) != data:
                made[f"{len(made)}-{safe_name(name)}" if safe_name(name) in made else safe_name(name)] = data
        if len(made) > MOST_FILES or sum(map(len, made.values())) > MOST_FILE_BYTES:
            raise ToolError(
                "TooMuchOutput", f"A run may save {MOST_FILES} files, of {MOST_FILE_BYTES >> 20} MB in all."
            )
        return Output(printed if printed or made else "No output. Print results, and save charts with savefig.", made)


def failed(kind: str, trace: str, printed: str) -> ToolError:
    return ToolError(kind, trace + (f"\nPrinted before that:\n{printed[-1000:]}" if printed.strip() else ""))
