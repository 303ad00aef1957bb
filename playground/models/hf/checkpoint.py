"""Read a 16-bit checkpoint one tensor at a time, so that a model's weights are never in memory twice."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open

# Tensors by name. Each is read with `[...]`, which works on a tensor in memory as on one that is still in its file.
Weights = dict[str, Any]

_DTYPES = {"BF16": torch.bfloat16, "F16": torch.float16}  # by their names in a safetensors file
SIXTEEN_BITS = tuple(_DTYPES.values())


class Checkpoint(NamedTuple):
    weights: Weights
    dtype: torch.dtype


def sixteen_bit_checkpoint(folder: Path) -> Checkpoint | None:
    """None unless the folder has safetensors files whose weights are all of one 16-bit type."""
    weights: Weights = {}
    try:
        for path in _files(folder):
            # The pages of a mapped file would stay in the process's memory once they had been read.
            file: Any = safe_open(path, framework="pt", backend="pread")
            names = [name for name in file.keys() if name.endswith(("weight", "bias"))]  # noqa: SIM118, it is no dict
            weights |= {name: file.get_slice(name) for name in names}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, SafetensorError):
        return None  # transformers reads the folder next, and says what is wrong with it
    stored = {tensor.get_dtype() for tensor in weights.values()}
    dtype = _DTYPES.get(stored.pop()) if len(stored) == 1 else None
    return Checkpoint(weights, dtype) if dtype else None


def _files(folder: Path) -> list[Path]:
    """As in transformers, a single file comes before shards."""
    single = folder / "model.safetensors"
    if single.is_file():
        return [single]
    index = json.loads((folder / "model.safetensors.index.json").read_bytes())
    return [folder / name for name in sorted(set(index["weight_map"].values()))]
