"""Finding, downloading or making the GGUF file of an embedded model."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import psutil
from filelock import FileLock
from tqdm import tqdm

from orchestration.models import catalog
from orchestration.models.embedded import builtin, downloads
from orchestration.models.embedded.builtin import GB, Weights
from orchestration.models.embedded.downloads import Unavailable
from orchestration.models.errors import ProviderError

Announce = Callable[[str], None]

# For each name, the models to try in turn.
_CHOICES = {
    catalog.EMBEDDED: [builtin.QWEN3, builtin.SMOLLM3],
    catalog.SMOLLM3: [builtin.SMOLLM3],
    catalog.STARTER: [builtin.STARTER],
    catalog.MULTILINGUAL: [builtin.MULTILINGUAL],
}
_WAYS_ON = """\
Ways on:
- Check the name and the connection to huggingface.co (HTTPS_PROXY, or a mirror in HF_ENDPOINT), and try again.
- Use a provider: set OPENAI_API_KEY, or run `homeroom init`.
- Use your own Ollama or llama.cpp server: set OPENAI_BASE_URL and HOMEROOM_MODEL.
- Use a GGUF file that you have: set HOMEROOM_MODEL to its path."""
_WAYS_ON_FOR_MEMORY = "Check the connection to huggingface.co, or name a provider's model under `memory.embeddings`."


def find(model: catalog.Model, cache: Path, announce: Announce) -> Path:
    if not (choices := _CHOICES.get(model.id) or _on_the_hub(model.id)):
        path = Path(model.id).expanduser().absolute()
        if not path.is_file():
            raise ProviderError(f"There is no model file at {path}. Correct the path, or use hf:OWNER/REPO/FILE.gguf.")
        return path
    if model.id == catalog.STARTER:
        announce(builtin.STARTER_WARNING)
    problems: list[str] = []
    for weights in choices:
        try:
            file = _obtain(weights, model.context_window, cache, announce, problems)
        except Unavailable as problem:
            problems.append(str(problem))
        except OSError as error:
            raise ProviderError(f"{weights.repo} could not be saved: {error}. Mend that, and run it again.") from error
        else:
            return file
    raise ProviderError("\n".join([*problems, _WAYS_ON_FOR_MEMORY if model.embeds else _WAYS_ON]))


def _on_the_hub(model_id: str) -> list[Weights]:
    if not model_id.startswith("hf:"):
        return []
    match model_id.removeprefix("hf:").split("/", 2):
        case [owner, repo, file] if file.lower().endswith(".gguf"):
            return [Weights(f"{owner}/{repo}", file)]
    raise ProviderError(f"“{model_id}” names no file. Write it as hf:OWNER/REPO/FILE.gguf.")


def _obtain(weights: Weights, window: int, cache: Path, announce: Announce, problems: list[str]) -> Path:
    """`problems` are why the models before this one cannot be had."""
    repo, made = weights.repo, cache / weights.file
    stands_in = "".join(f"{problem} " for problem in problems)
    if ready := (made if made.exists() else None) if weights.sources else downloads.cached(repo, weights.file):
        if problems:
            announce(f"{stands_in}{repo} stands in.")
        return ready
    files = {name: downloads.cached(repo, name) for name in weights.sources or [weights.file]}
    missing = [downloads.look_up(repo, name) for name, file in files.items() if not file]
    _check_memory(replace(weights, memory=weights.memory or sum(each.size for each in missing)), window)
    downloads.check_disk(repo, [*((each.blob.parent, each.left) for each in missing), (cache, weights.made_size)])
    left = sum(each.left for each in missing)
    work = [*([f"{left / GB:.1f} GB to download"] if left else []), *(["a conversion"] if weights.sources else [])]
    announce(f"{stands_in}Setting up {repo} to run on this machine, once: {', then '.join(work) or 'nearly done'}.")
    whole = {name: file for name, file in files.items() if file} | {
        each.file: downloads.fetch(each) for each in missing
    }
    return _convert(weights, whole, made) if weights.sources else whole[weights.file]


def _check_memory(weights: Weights, window: int) -> None:
    needed, memory = weights.memory + weights.memory_a_token * window, psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # A container's own limit, if it has one.
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if needed > memory:
        smaller = " A smaller `context_window` would need less." if weights.memory < memory else ""
        raise Unavailable(
            f"{weights.repo} needs {needed / GB:.1f} GB of memory, and there is {memory / GB:.1f}.{smaller}"
        )


def _convert(weights: Weights, files: dict[str, Path], target: Path) -> Path:
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            converter = import_module(f"orchestration.models.embedded.convert.{weights.converter}")
            size = sum(file.stat().st_size for name, file in files.items() if name.endswith(".safetensors"))
            unfinished = target.with_suffix(".part")
            try:
                with tqdm(desc="Converting", total=size, unit="B", unit_scale=True, mininterval=1) as progress:
                    converter.convert(files, unfinished, progress.update)
                    progress.update(size - progress.n)
                unfinished.replace(target)
            finally:
                unfinished.unlink(missing_ok=True)
    return target
