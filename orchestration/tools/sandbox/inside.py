"""What runs inside bubblewrap, on the standard library alone. It talks JSON lines with Homeroom, which trusts none."""

import base64
import gc
import io
import json
import linecache
import os
import resource
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

SCRIPT = "script.py"


def main() -> None:
    incoming, outgoing = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    job = json.loads(incoming.readline())
    for name, data in job["files"].items():
        Path(name).write_bytes(base64.b64decode(data))
    printed = Path("/tmp/printed")
    for stream in (1, 2):
        os.dup2(os.open(printed, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for name, most in job["limits"].items():
        resource.setrlimit(getattr(resource, name), (most, most))

    def send(**message: Any) -> None:
        print(json.dumps(message), file=outgoing, flush=True)

    def call_tool(name: str, /, **arguments: Any) -> Any:
        send(tool=name, arguments=arguments)
        answer = json.loads(incoming.readline())
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer["text"]

    error, trace = run(job["code"], {"__name__": "__main__", "call_tool": call_tool})
    for unclosed in (each for each in gc.get_objects() if isinstance(each, io.IOBase)):
        with suppress(Exception):
            unclosed.flush()
    with printed.open("rb") as file:
        text = file.read(job["most_printed"]).decode(errors="replace") + ("\n[… cut off]" if file.read(1) else "")
    saved = (path for path in Path("/work").rglob("*") if path.is_file() and not error)
    files = {str(path.relative_to("/work")): base64.b64encode(path.read_bytes()).decode() for path in saved}
    files = {name: data for name, data in files.items() if job["files"].get(name) != data}
    send(printed=text, error=error, trace=trace, files=files)
    os._exit(0)


def run(code: str, names: dict[str, Any]) -> tuple[str, str]:
    """The error's type, and its trace without the libraries' frames."""
    linecache.cache[SCRIPT] = (len(code), None, code.splitlines(True), SCRIPT)
    try:
        exec(compile(code, SCRIPT, "exec"), names)
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return "", ""
        names.clear()  # After a MemoryError, there must be room to report it.
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == SCRIPT]
        lines = traceback.format_list(frames[-3:]) + traceback.format_exception_only(type(error), error)
        return type(error).__name__, "".join(lines)[-2000:]
    return "", ""


if __name__ == "__main__":
    sys.path += sys.argv[1:]
    main()
