"""Find a model's files, in a folder or on the Hugging Face Hub, and name the cause when that fails."""

import fnmatch
import hashlib
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import tqdm

from playground.callers import current_caller
from playground.errors import PlaygroundError
from playground.models.download import download_stoppably

Progress = Callable[[str], None]

_SMALL_FILES = (".json", ".txt", ".model", ".jinja", ".tiktoken")


def local_path(name: str) -> Path | None:
    """The folder or file that a name points to. None for a Hub id."""
    path = Path(os.path.expanduser(name))
    if os.path.exists(path):
        return path
    if name.startswith((".", "/", "~")) or "\\" in name or ":" in name:
        raise PlaygroundError(f"There is no folder or file {name}.")
    return None


def revision_of(name: str, folder: Path) -> str:
    """The Hub's commit. For the user's own files, a digest of the weights' names, sizes and times."""
    if (path := local_path(name)) is None:
        return folder.name
    files = [path] if path.is_file() else sorted(f for f in path.iterdir() if f.suffix in (".safetensors", ".bin"))
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime) for file in files]
    return "local-" + hashlib.sha256(repr(stamps).encode()).hexdigest()[:12]


def config_folder(name: str) -> Path:
    """A folder that holds at least the model's config.json."""
    if (folder := local_path(name)) is None:
        return download_file(name, "config.json").parent
    if not (folder / "config.json").is_file():
        raise PlaygroundError(f"{name} is not a model folder: it has no config.json.")
    return folder


def file_names(name: str) -> list[str]:
    with _naming_the_cause(name, "files"):
        return hub.HfApi().list_repo_files(name)


def file_size(name: str, filename: str) -> int:
    with _naming_the_cause(name, filename):
        if isinstance(cached := hub.try_to_load_from_cache(name, filename), str):
            return os.path.getsize(cached)
        return hub.get_hf_file_metadata(hub.hf_hub_url(name, filename)).size or 0


def download_file(name: str, filename: str, progress: Progress | None = None) -> Path:
    file_size(name, filename)  # a download retries a dead connection for half a minute; this fails at once
    if progress and current_caller() and not isinstance(hub.try_to_load_from_cache(name, filename), str):
        download_stoppably(name, [filename], progress)
    with _naming_the_cause(name, filename):
        return Path(hub.hf_hub_download(name, filename, tqdm_class=_reporting_to(progress)))


def model_folder(name: str, progress: Progress | None = None, *, weights: bool = True) -> Path:
    """A folder with the model's config and tokenizer, and its weights in one format only, all of one commit."""
    if folder := local_path(name):
        return folder
    cached = config_folder(name)
    try:
        files = [file for file in file_names(name) if "/" not in file]
    except PlaygroundError:  # the config was cached but the Hub is out of reach, so the rest may be cached too
        return cached
    wanted = [file for file in files if file.endswith(_SMALL_FILES)]
    if weights:
        wanted += fnmatch.filter(files, "model*.safetensors") or fnmatch.filter(files, "pytorch_model*.bin")
    if not (missing := [file for file in wanted if not (cached / file).exists()]):
        return cached
    if progress and current_caller():
        download_stoppably(name, missing, progress)
    with _naming_the_cause(name, "weights"):
        hub.snapshot_download(name, revision=cached.name, allow_patterns=wanted, tqdm_class=_reporting_to(progress))
    return cached


def _reporting_to(progress: Progress | None) -> Any:
    if progress is None:
        return None
    report = progress

    class Reporting(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            if self.unit == "B" and self.total and self.total > 1e7 and self.n:
                report(f"Downloading: {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB")

    return Reporting


@contextmanager
def _naming_the_cause(name: str, filename: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client raises its own errors, its HTTP library's and the system's
        raise PlaygroundError(_cause(name, filename, error)) from error


def _cause(name: str, filename: str, error: BaseException) -> str:
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.HFValidationError):
        return f"{name!r} is neither a folder nor a Hub id. A Hub id looks like openai-community/gpt2."
    if isinstance(error, errors.GatedRepoError):
        return f"{name} is gated. Accept its terms on huggingface.co, then run `hf auth login` or set HF_TOKEN."
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"{name} has no {filename}, so it can't be loaded."
    if isinstance(error, errors.RepositoryNotFoundError) or status in (401, 404):
        return f"The model {name} was not found on the Hub. Check the spelling; if it is private, set HF_TOKEN."
    if status == 403:
        return f"The Hub refused access to {name}. Check the spelling, and that your token and network allow it."
    if isinstance(error, OSError) and error.strerror and "space" in error.strerror:
        return f"The disk is too full to download {name}. Free some space, or point HF_HOME at another disk."
    if constants.HF_HUB_OFFLINE:
        return f"{name} is not in the cache, and HF_HUB_OFFLINE forbids a download."
    return f"The Hub can't be reached, and {name} is not in the cache. Check the network connection."
