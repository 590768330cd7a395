"""Finding or downloading the GGUF file of an embedded model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from filelock import FileLock

from orchestration.background import in_background
from orchestration.models.catalog import EMBEDDED, MULTILINGUAL, STARTER
from orchestration.models.errors import ProviderError

# Apache-2.0, English and Chinese, 2.5 GB.
DEFAULT_REPO, DEFAULT_FILE = "Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf"
STARTER_REPO, STARTER_FILE = "HuggingFaceTB/SmolLM2-135M-Instruct", "SmolLM2-135M-Instruct.gguf"
# Apache-2.0, twelve languages, 560 MB.
MULTILINGUAL_REPO = "ibm-granite/granite-embedding-278m-multilingual"
MULTILINGUAL_FILE = "granite-embedding-278m-multilingual.gguf"
STARTER_WARNING = (
    "The 135M starter model only shows the flow; do not rely on what it says. "
    "For a real debate, set OPENAI_API_KEY or HOMEROOM_MODEL."
)


async def fetch(model_id: str, cache: Path, announce: Callable[[str], None]) -> Path:
    return await in_background(partial(_find, model_id, cache, announce))


def _find(model_id: str, cache: Path, announce: Callable[[str], None]) -> Path:
    if model_id == EMBEDDED:
        announce(f"No provider is set, so the embedded model serves: {DEFAULT_REPO} (2.5 GB, downloaded once).")
        try:
            return _download(DEFAULT_REPO, DEFAULT_FILE)
        except ProviderError:
            announce(f"{DEFAULT_REPO} cannot be downloaded here, so the starter model stands in.")
    if model_id in (EMBEDDED, STARTER):
        announce(STARTER_WARNING)
        return _converted(STARTER_REPO, cache / STARTER_FILE)
    if model_id == MULTILINGUAL:
        if not (cache / MULTILINGUAL_FILE).exists():
            announce(f"Memory is searched with {MULTILINGUAL_REPO} (560 MB, downloaded once).")
        try:
            return _converted(MULTILINGUAL_REPO, cache / MULTILINGUAL_FILE)
        except ProviderError as error:
            raise ProviderError(
                f"{MULTILINGUAL_REPO} could not be downloaded from huggingface.co. "
                "Check the connection, or name a provider's model under `memory.embeddings`."
            ) from error
    if model_id.startswith("hf:"):
        match model_id.removeprefix("hf:").split("/", 2):
            case [owner, repo, file] if file.lower().endswith(".gguf"):
                return _download(f"{owner}/{repo}", file)
        raise ProviderError(f"“{model_id}” names no file. Write it as hf:OWNER/REPO/FILE.gguf.")
    if not (path := Path(model_id).expanduser().absolute()).is_file():
        raise ProviderError(f"There is no model file at {path}. Correct the path, or use hf:OWNER/REPO/FILE.gguf.")
    return path


def _download(repo: str, file: str) -> Path:
    # Imported here, as is the converter: most runs use a provider and need neither.
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repo, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repo, file))
    except Exception as error:  # The hub's client lets the errors of two HTTP stacks through.
        raise ProviderError(
            f"{repo}/{file} could not be downloaded from huggingface.co ({type(error).__name__}). "
            "Check the name, the connection and the free disk space, or set OPENAI_API_KEY to use a provider."
        ) from error


def _converted(repo: str, target: Path) -> Path:
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            from orchestration.models.convert import granite, smollm

            source = granite if repo == MULTILINGUAL_REPO else smollm
            unfinished = target.with_suffix(".part")
            source.convert({file: _download(repo, file) for file in source.SOURCE_FILES}, unfinished)
            unfinished.replace(target)
    return target
