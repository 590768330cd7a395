"""Downloading into the Hugging Face cache, in a way that goes on after it is cut off.

The hub's own `hf_hub_download` starts again from nothing in each process, which on a slow line never ends.
"""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.file_download import http_get, repo_folder_name
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from orchestration.models.embedded.builtin import GB
from orchestration.models.errors import ProviderError


class Unavailable(ProviderError):
    """This model cannot be had here, though another might. The message is the cause alone."""


@dataclass(frozen=True)
class Download:
    repo: str
    file: str
    size: int
    commit: str | None
    # Where the hub's cache keeps the content. For a large file, its name is the SHA-256.
    blob: Path

    @property
    def partial(self) -> Path:
        return self.blob.with_suffix(".part")

    @property
    def left(self) -> int:
        return self.size - next((each.stat().st_size for each in (self.blob, self.partial) if each.exists()), 0)


def cached(repo: str, file: str) -> Path | None:
    with _reaching(repo):
        found = try_to_load_from_cache(repo, file)
    return Path(found) if isinstance(found, str) else None


def look_up(repo: str, file: str) -> Download:
    with _reaching(repo):
        about = get_hf_file_metadata(hf_hub_url(repo, file))
    if not (about.etag and about.etag.isalnum() and about.size):
        raise Unavailable(f"{repo} cannot be downloaded: the answer from {constants.ENDPOINT} is not the hub's.")
    folder = Path(constants.HF_HUB_CACHE) / repo_folder_name(repo_id=repo, repo_type="model")
    return Download(repo, file, about.size, about.commit_hash, folder / "blobs" / about.etag)


def check_disk(repo: str, needs: list[tuple[Path, float]]) -> None:
    """`needs` are folders, with the bytes that each will get. Those on one disk add up."""
    for folder, _ in needs:
        folder.mkdir(parents=True, exist_ok=True)
    for folder, _ in needs:
        needed = sum(size for other, size in needs if other.stat().st_dev == folder.stat().st_dev)
        free = shutil.disk_usage(folder).free
        if free < needed:
            raise Unavailable(
                f"{repo} needs {needed / GB:.1f} GB of disk, and {folder} has {free / GB:.1f} GB free. "
                "Free some, or move the caches with HF_HOME and XDG_CACHE_HOME."
            )


def fetch(download: Download) -> Path:
    download.blob.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(download.blob.with_suffix(".lock")):
        if not download.blob.exists():
            _receive(download)
    with _reaching(download.repo):  # It finds the content there, and files it under its name.
        return Path(hf_hub_download(download.repo, download.file))


def _receive(download: Download) -> None:
    try:
        with _reaching(download.repo), download.partial.open("ab") as partial:
            http_get(
                hf_hub_url(download.repo, download.file, revision=download.commit),
                partial,
                resume_size=partial.tell(),
                headers=build_hf_headers(),
                expected_size=download.size,
                displayed_filename=download.file,
            )
    except Unavailable as error:
        if not 0 < download.left < download.size:
            download.partial.unlink(missing_ok=True)
            raise
        raise ProviderError(
            f"The download of {download.repo} broke off with {download.left / GB:.1f} GB of {download.file} to go. "
            "Check the connection and the disk, and run the command again: it goes on from there."
        ) from error
    with download.partial.open("rb") as received:
        whole = (
            len(download.blob.name) != 64 or hashlib.file_digest(received, "sha256").hexdigest() == download.blob.name
        )
    if not whole:
        download.partial.unlink()
        raise ProviderError(f"{download.file} of {download.repo} arrived damaged. Run the command again.")
    download.partial.replace(download.blob)


@contextmanager
def _reaching(repo: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client lets the errors of two HTTP stacks through.
        status = getattr(getattr(error, "response", None), "status_code", None)
        why = (
            f"HTTP {status}"
            if status
            else "HF_HUB_OFFLINE is set"
            if constants.HF_HUB_OFFLINE
            else type(error).__name__
        )
        raise Unavailable(f"{repo} cannot be downloaded ({why}).") from error
