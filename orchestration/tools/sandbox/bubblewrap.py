"""A real interpreter in new namespaces, which sees its own libraries and nothing else of the host."""

import asyncio
import base64
import json
import platform
import shutil
import sys
import tempfile
from asyncio.subprocess import PIPE, Process
from dataclasses import dataclass
from pathlib import Path

from pydantic import Base64Bytes, BaseModel, ValidationError

from orchestration.base import processes
from orchestration.text import words
from orchestration.tools.sandbox import job as limits
from orchestration.tools.sandbox import seccomp
from orchestration.tools.sandbox.job import Job
from orchestration.tools.sources import SandboxOptions
from orchestration.tools.tool import Arguments, Output, ToolError

DISK_BYTES = 128 * 1024 * 1024
THREADS = 32
PROBE_SECONDS = 30
_SYSTEM_LIBRARIES = ("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache")
_ENVIRONMENT = {"HOME": "/tmp", "MPLBACKEND": "Agg", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
_ASK_INTERPRETER = """
import importlib.util, json, os, site, sys
packages = [name for name in ("numpy", "pandas", "scipy", "matplotlib") if importlib.util.find_spec(name)]
print(json.dumps([os.path.realpath(sys.executable), sys.base_prefix + "/lib", site.getsitepackages(), packages]))
"""


class _Message(BaseModel):
    """A call to a tool, or else the end of the run."""

    tool: str | None = None
    arguments: Arguments = {}
    printed: str = ""
    error: str = ""
    trace: str = ""
    files: dict[str, Base64Bytes] = {}


@dataclass(frozen=True)
class Jail:
    options: SandboxOptions
    program: str
    filter: bytes
    interpreter: str
    libraries: str
    site_packages: list[str]
    packages: list[str]

    async def run(self, job: Job) -> Output:
        with tempfile.TemporaryFile() as rules, tempfile.TemporaryFile() as complaints:
            rules.write(self.filter)
            rules.seek(0)
            process = await asyncio.create_subprocess_exec(
                *self._command(rules.fileno()),
                stdin=PIPE,
                stdout=PIPE,
                stderr=complaints,
                env={},
                pass_fds=[rules.fileno()],
                limit=2 * DISK_BYTES // 3,
            )
            try:
                return await self._converse(process, job)
            except (ValidationError, ValueError, ConnectionError) as error:
                complaints.seek(0)
                said = words.clip(words.clean(complaints.read(300).decode(errors="replace")), 300)
                raise ToolError("Crashed", said or "The run broke off: out of memory, or too much output.") from error
            finally:
                await processes.end(process)

    async def _converse(self, process: Process, job: Job) -> Output:
        assert process.stdin and process.stdout
        caps = {"RLIMIT_AS": self.options.memory_mb << 20, "RLIMIT_CPU": int(self.options.timeout) + 1}
        caps |= {
            "RLIMIT_FSIZE": 2 * limits.MOST_FILE_BYTES,
            "RLIMIT_NPROC": THREADS,
            "RLIMIT_NOFILE": 256,
            "RLIMIT_CORE": 0,
        }
        files = {name: base64.b64encode(data).decode() for name, data in job.files.items()}
        answer = {"code": job.code, "files": files, "limits": caps, "most_printed": limits.MOST_PRINTED_BYTES}
        while True:
            process.stdin.write(json.dumps(answer).encode() + b"\n")
            await process.stdin.drain()
            message = _Message.model_validate_json(await process.stdout.readline())
            if message.error:
                raise limits.failed(words.clip(message.error, 40), message.trace, message.printed)
            if message.tool is None:
                return job.output(message.printed, message.files)
            try:
                answer = {"text": await job.call_tool(message.tool, message.arguments)}
            except ToolError as error:
                answer = {"error": f"{error.kind}: {error}"}

    def _command(self, filter_descriptor: int) -> list[str]:
        readable = (*_SYSTEM_LIBRARIES, self.libraries, *self.site_packages, self.interpreter)
        return [
            *(self.program, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
            *("--hostname", "sandbox", "--dev", "/dev", "--remount-ro", "/dev"),
            *(part for folder in ("/tmp", "/work") for part in ("--size", str(DISK_BYTES), "--tmpfs", folder)),
            # Away from /work and /tmp, where the host may keep them, so that they are not taken for files made.
            *(part for path in readable for part in ("--ro-bind-try", path, self._inside(path))),
            *(part for name, value in _ENVIRONMENT.items() for part in ("--setenv", name, value)),
            *("--setenv", "LD_LIBRARY_PATH", self._inside(self.libraries)),
            *("--remount-ro", "/", "--chdir", "/work", "--seccomp", str(filter_descriptor)),
            *(self._inside(self.interpreter), "-I", "-S", "-u", "-X", "utf8", "-c"),
            Path(__file__).with_name("inside.py").read_text(encoding="utf-8"),
            *map(self._inside, self.site_packages),
        ]

    def _inside(self, path: str) -> str:
        return f"/opt{path}" if Path(path).parts[1] in ("work", "tmp") else path


async def probe(options: SandboxOptions) -> Jail | str:
    """A jail that has been seen to work, or why there is none."""
    program, rules = shutil.which("bwrap"), seccomp.program(platform.machine())
    if not (program and rules):
        return "bubblewrap is not installed" if rules else f"there is no system-call filter for {platform.machine()}"

    async def no_tools(name: str, _: Arguments) -> str:
        raise ToolError("NotGranted", name)

    python = str(Path(options.python).expanduser()) if options.python else sys.executable
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            asked = await asyncio.create_subprocess_exec(python, "-I", "-c", _ASK_INTERPRETER, stdout=PIPE)
            jail = Jail(options, program, rules, *json.loads((await asked.communicate())[0]))
            await jail.run(Job("pass", {}, no_tools))
    except (OSError, ValueError) as error:
        return f"the interpreter {python} does not run ({type(error).__name__})"
    except ToolError as error:
        return f"bubblewrap does not work here ({error})"
    return jail
