"""Attention in a pass that several sequences share. Each has its own KV cache, and sees nothing of the others."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from playground.models.hf.decoder_weights import DecoderWeights

# On a CPU, a call to torch's attention costs more than the products of a few tokens with a short cache.
_FEW_TOKENS = 4
# Up to this many multiplications for a token, NumPy is the quicker, and its OpenBLAS starts no threads that would
# compete with torch's. OpenBLAS has kernels for small matrices where there is AVX-512, so there it stays ahead longer.
_SMALL_PRODUCT = 2**18 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 2**16


class Segment(NamedTuple):
    """One sequence's tokens in a pass. Their keys and values go into `cache`, from the column `start` on."""

    cache: Tensor  # [layer, 1, key heads and then value heads, column, head size]
    start: int
    tokens: Sequence[int]
    positions: Sequence[int]
    visible: NDArray[np.bool_] | None  # [token, column]; None for one token that sees every column
    wanted: int  # how many of the last tokens need logits

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


def rows_of(segments: Sequence[Segment]) -> list[slice]:
    """Where each segment's tokens stand in the list of all their tokens."""
    ends = accumulate((len(segment.tokens) for segment in segments), initial=0)
    return [slice(start, stop) for start, stop in pairwise(ends)]


class _Buffers(NamedTuple):
    """Views of the pass's buffers, as tensors or as NumPy arrays. Each is [token, head, head size]."""

    queries: Any
    keys_and_values: Any
    attended: Any

    def rows(self, rows: slice) -> "_Buffers":
        return _Buffers(self.queries[rows], self.keys_and_values[rows], self.attended[rows])


class Attention:
    """Every layer works in the same two buffers, so that each segment's views of them are made only once."""

    def __init__(self, weights: DecoderWeights, segments: Sequence[Segment], turns: Tensor) -> None:
        """`turns` is the rotary embedding, as complex numbers: [token, 1, head size / 2]."""
        heads, key_heads, head_size = weights.heads, weights.key_heads, weights.head_size
        self._layers = weights.layers
        # Queries and keys each take half of the scaling by 1 / sqrt(head size), which saves a step in every layer.
        self._turns = turns * head_size**-0.25
        qkv = torch.empty(len(turns), heads + 2 * key_heads, head_size, dtype=torch.float32, device=weights.device)
        attended = qkv.new_empty(len(turns), heads, head_size, dtype=weights.dtype)
        self._qkv = qkv.flatten(1)
        self._attended = attended.flatten(1)
        self._queries_and_keys = qkv[:, : heads + key_heads]
        self._pairs = torch.view_as_complex(self._queries_and_keys.unflatten(2, (-1, 2)))

        buffers = _Buffers(qkv[:, :heads], qkv[:, heads:], attended)
        small: list[tuple[Segment, slice]] = []
        self._parts: list[_TorchAttention | _NumpyAttention] = []
        for segment, rows in zip(segments, rows_of(segments), strict=True):
            is_small = len(segment.tokens) <= _FEW_TOKENS and segment.end * heads * head_size <= _SMALL_PRODUCT
            if is_small and weights.is_float32_on_cpu:
                small.append((segment, rows))
            else:
                self._parts.append(_TorchAttention(segment, buffers.rows(rows)))
        if small:
            self._parts.append(_NumpyAttention(small, buffers, key_heads))

    def attend(self, qkv: Tensor, layer: int) -> Tensor:
        """From each token's queries, keys and values to what its heads found. The caches gain the keys and values."""
        self._qkv.copy_(qkv)
        if head_norm := self._layers[layer].head_norm:
            self._queries_and_keys.copy_(head_norm(self._queries_and_keys))
        self._pairs.mul_(self._turns)
        for part in self._parts:
            part.attend(layer)
        return self._attended


class _TorchAttention:
    """One segment of any size, on any device."""

    def __init__(self, segment: Segment, own: _Buffers) -> None:
        cache = segment.cache[:, :, :, : segment.end]
        keys, values = cache.chunk(2, 2)
        self.keys = keys.unbind()  # one for each layer
        self.values = values.unbind()
        self.new_columns = cache[:, :, :, segment.start :].unbind()
        # torch takes [1, head, token, head size].
        self.queries = own.queries.transpose(0, 1)[None]
        self.keys_and_values = own.keys_and_values.transpose(0, 1)[None]
        self.attended = own.attended.transpose(0, 1)[None]
        self.mask = None
        if segment.visible is None:  # the heads that share a key stand in for tokens, so it is read once
            shape = (1, keys.shape[2], -1, keys.shape[4])
            self.queries = self.queries.view(shape)
            self.attended = self.attended.view(shape)
        else:
            self.mask = torch.where(torch.from_numpy(segment.visible), 0, -torch.inf).to(cache)

    def attend(self, layer: int) -> None:
        self.new_columns[layer].copy_(self.keys_and_values)
        keys = self.keys[layer]
        queries = self.queries.to(keys.dtype)
        values = self.values[layer]
        self.attended.copy_(scaled_dot_product_attention(queries, keys, values, self.mask, scale=1, enable_gqa=True))


class _NumpyAttention:
    """Several small segments at once: two NumPy products for each, and between those one softmax for them all."""

    def __init__(self, small: list[tuple[Segment, slice]], buffers: _Buffers, key_heads: int) -> None:
        segments = [segment for segment, _ in small]
        tokens = sum(len(segment.tokens) for segment in segments)
        columns = max(segment.end for segment in segments)
        heads = buffers.queries.shape[1]

        # Each is [token, key head, the query heads that share it, column]. Shorter segments' rows end in padding.
        scores = np.zeros((tokens, key_heads, heads // key_heads, columns), np.float32)
        probs = np.empty_like(scores)
        mask = np.full((tokens, 1, 1, columns), -np.inf, np.float32)
        self.scores, self.probs, self.mask = map(torch.from_numpy, (scores, probs, mask))

        arrays = _Buffers(*(buffer.numpy() for buffer in buffers))
        self.segments: list[_Views] = []
        for (segment, rows_in_pass), rows in zip(small, rows_of(segments), strict=True):
            own = np.s_[rows, :, :, : segment.end]
            mask[own] = 0 if segment.visible is None else np.where(segment.visible, 0, -np.inf)[:, None, None]
            self.segments.append(_Views(segment, arrays.rows(rows_in_pass), scores[own], probs[own]))
        self.hides_any = bool(mask.any())

    def attend(self, layer: int) -> None:
        for each in self.segments:
            each.new_columns[layer] = each.keys_and_values
            np.matmul(each.queries, each.keys[layer], out=each.scores)
        if self.hides_any:
            self.scores += self.mask
        torch.softmax(self.scores, dim=-1, out=self.probs)
        for each in self.segments:
            np.matmul(each.probs, each.values[layer], out=each.attended)


class _Views:
    """One segment's views of its cache and of the buffers, as NumPy arrays."""

    def __init__(self, segment: Segment, own: _Buffers, scores: NDArray[Any], probs: NDArray[Any]) -> None:
        tokens, key_heads, group, _ = scores.shape
        cache = segment.cache.numpy()[:, 0, :, : segment.end]  # [layer, head, column, head size]
        self.keys = cache[:, :key_heads].swapaxes(2, 3)
        self.values = cache[:, key_heads:]
        self.new_columns = cache[:, :, segment.start :].swapaxes(1, 2)
        self.keys_and_values = own.keys_and_values
        self.queries = own.queries.reshape(tokens, key_heads, group, -1)
        self.attended = own.attended.reshape(tokens, key_heads, group, -1)
        self.scores = scores
        self.probs = probs
