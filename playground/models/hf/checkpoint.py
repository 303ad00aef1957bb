"""Read a checkpoint one tensor at a time, so that a model's weights are never in memory twice."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open

# Tensors by name. Each is read with `[...]`, which works on a tensor in memory as on one that is still in its file.
Weights = dict[str, Any]

_HALF_DTYPES = {"BF16": torch.bfloat16, "F16": torch.float16}  # by their names in a safetensors file
HALF_DTYPES = tuple(_HALF_DTYPES.values())
READ_ERRORS = (OSError, SafetensorError)
_INDEX = "model.safetensors.index.json"
_INDEX_ERRORS = (ValueError, LookupError, TypeError, AttributeError)  # it may hold any text, or any JSON
_LFS_POINTER = b"version https://git-lfs"  # what a clone has in place of a large file that was not fetched


class Checkpoint(NamedTuple):
    weights: Weights
    half_dtype: torch.dtype | None  # the 16-bit type that all the weights have, if there is one


def open_checkpoint(folder: Path) -> Checkpoint:
    """It is empty unless the folder has sound safetensors files. transformers can read others, or say what is wrong."""
    weights: Weights = {}
    try:
        for path in _files(folder):
            # The pages of a mapped file would stay in the process's memory once they had been read.
            file: Any = safe_open(path, framework="pt", backend="pread")
            names = file.keys()
            weights |= {name: file.get_slice(name) for name in names if name.endswith(("weight", "bias"))}
    except (*READ_ERRORS, *_INDEX_ERRORS):
        return Checkpoint({}, None)
    stored = {tensor.get_dtype() for tensor in weights.values()}
    return Checkpoint(weights, _HALF_DTYPES.get(stored.pop()) if len(stored) == 1 else None)


def damage_in(folder: Path) -> str | None:
    """A sentence about the first of the checkpoint's files that is damaged, if one is."""
    try:
        paths = _files(folder)
    except OSError:  # there are no safetensors files
        return None
    except _INDEX_ERRORS:
        return f"{_INDEX} is damaged. Delete it, and download it again."
    for path in paths:
        try:
            safe_open(path, framework="pt", backend="pread")
        except SafetensorError:
            with path.open("rb") as file:
                if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                    return f"{path.name} is only a Git LFS pointer. Run `git lfs pull` in that folder."
            return f"{path.name} is cut short or damaged. Delete it, and download it again."
        except OSError:  # its own message says more
            return None
    return None


def _files(folder: Path) -> list[Path]:
    """As in transformers, a single file comes before shards."""
    single = folder / "model.safetensors"
    if single.is_file():
        return [single]
    index = json.loads((folder / _INDEX).read_bytes())
    return [folder / name for name in sorted(set(index["weight_map"].values()))]
