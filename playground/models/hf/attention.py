"""Attention in a pass that several sequences share. Each has its own KV cache, and sees nothing of the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from playground.models.hf.decoder_weights import DecoderWeights

# On a CPU, a call to torch's attention costs more than the products of a few tokens with a short cache.
_FEW_TOKENS = 4
# Up to this many multiplications for a token, NumPy's OpenBLAS starts no threads that would compete with torch's.
_SMALL_PRODUCT = 2**18


class Segment(NamedTuple):
    """One sequence's tokens in a pass. Their keys and values go into `cache`, from the column `start` on."""

    cache: Tensor  # [layer, 1, key heads and then value heads, column, head size]
    start: int
    tokens: Sequence[int]
    positions: Sequence[int]
    visible: Tensor | None  # [token, column]; None for one token that sees every column
    wanted: int  # how many of the last tokens need logits

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


class _Rows(NamedTuple):
    """A segment's rows in the buffers of the pass. Each is [token, head, head size]."""

    segment: Segment
    queries: Tensor
    keys_and_values: Tensor
    attended: Tensor


class Attention:
    """Every layer works in the same two buffers, so that each segment's views of them are made only once."""

    def __init__(self, weights: DecoderWeights, segments: Sequence[Segment], turns: Tensor) -> None:
        """`turns` is the rotary embedding, as complex numbers: [token, 1, head size / 2]."""
        heads, key_heads, head_size = weights.heads, weights.key_heads, weights.head_size
        self._layers = weights.layers
        self._turns = turns
        qkv = torch.empty(len(turns), heads + 2 * key_heads, head_size, dtype=torch.float32, device=weights.device)
        attended = qkv.new_empty(len(turns), heads, head_size, dtype=weights.dtype)
        self._qkv = qkv.flatten(1)
        self._attended = attended.flatten(1)
        self._queries_and_keys = qkv[:, : heads + key_heads]
        self._pairs = torch.view_as_complex(self._queries_and_keys.unflatten(2, (-1, 2)))

        sizes = [len(segment.tokens) for segment in segments]
        views = (qkv[:, :heads].split(sizes), qkv[:, heads:].split(sizes), attended.split(sizes))
        small: list[_Rows] = []
        self._parts: list[_LargeSegment | _SmallSegments] = []
        for rows in map(_Rows, segments, *views):
            is_small = len(rows.queries) <= _FEW_TOKENS and rows.segment.end * heads * head_size <= _SMALL_PRODUCT
            if is_small and weights.is_float32_on_cpu:
                small.append(rows)
            else:
                self._parts.append(_LargeSegment(rows))
        if small:
            self._parts.append(_SmallSegments(small, heads, key_heads, head_size))

    def attend(self, qkv: Tensor, layer: int) -> Tensor:
        """From each token's queries, keys and values to what its heads found. The caches gain the keys and values."""
        self._qkv.copy_(qkv)
        if head_norm := self._layers[layer].head_norm:
            self._queries_and_keys.copy_(head_norm(self._queries_and_keys))
        self._pairs.mul_(self._turns)
        for part in self._parts:
            part.attend(layer)
        return self._attended


class _LargeSegment:
    """One segment, on torch's attention."""

    def __init__(self, rows: _Rows) -> None:
        segment = rows.segment
        cache = segment.cache[:, :, :, : segment.end]
        keys, values = cache.chunk(2, 2)
        self.keys = keys.unbind()  # one for each layer
        self.values = values.unbind()
        self.new_columns = cache[:, :, :, segment.start :].unbind()
        # torch takes [1, head, token, head size].
        self.queries = rows.queries.transpose(0, 1)[None]
        self.keys_and_values = rows.keys_and_values.transpose(0, 1)[None]
        self.attended = rows.attended.transpose(0, 1)[None]
        self.mask = None
        if segment.visible is None:  # the heads that share a key stand in for tokens, so it is read once
            shape = (1, keys.shape[2], -1, keys.shape[4])
            self.queries = self.queries.view(shape)
            self.attended = self.attended.view(shape)
        else:
            self.mask = torch.where(segment.visible, 0, -torch.inf).to(cache)

    def attend(self, layer: int) -> None:
        self.new_columns[layer].copy_(self.keys_and_values)
        keys = self.keys[layer]
        queries = self.queries.to(keys.dtype)
        self.attended.copy_(
            functional.scaled_dot_product_attention(queries, keys, self.values[layer], self.mask, enable_gqa=True)
        )


class _SmallSegments:
    """Several segments at once: two NumPy products for each, and between those one softmax for them all."""

    def __init__(self, segments: list[_Rows], heads: int, key_heads: int, head_size: int) -> None:
        sizes = [len(rows.queries) for rows in segments]
        columns = max(rows.segment.end for rows in segments)
        self.scale = head_size**-0.5
        # Each is [token, key head, the query heads that share it, column].
        self.scores = torch.zeros(sum(sizes), key_heads, heads // key_heads, columns, dtype=torch.float32)
        self.shares = torch.empty_like(self.scores)
        self.mask = self.scores.new_full((sum(sizes), 1, 1, columns), -torch.inf)
        buffers = (self.scores.split(sizes), self.shares.split(sizes), self.mask.split(sizes))
        self.segments = list(map(_SmallSegment, segments, *buffers))

    def attend(self, layer: int) -> None:
        for each in self.segments:
            each.new_columns[layer] = each.keys_and_values
            np.matmul(each.queries, each.keys[layer], out=each.scores)
        torch.softmax(torch.add(self.mask, self.scores, alpha=self.scale), dim=-1, out=self.shares)
        for each in self.segments:
            np.matmul(each.shares, each.values[layer], out=each.attended)


class _SmallSegment:
    """One segment's views of its cache and of the buffers, as NumPy arrays. It opens its own columns in the mask."""

    def __init__(self, rows: _Rows, scores: Tensor, shares: Tensor, mask: Tensor) -> None:
        segment = rows.segment
        tokens, key_heads, group, _ = scores.shape
        cache = segment.cache.numpy()[:, 0, :, : segment.end]  # [layer, head, column, head size]
        self.keys = cache[:, :key_heads].swapaxes(2, 3)
        self.values = cache[:, key_heads:]
        self.new_columns = cache[:, :, segment.start :].swapaxes(1, 2)
        self.keys_and_values = rows.keys_and_values.numpy()
        self.queries = rows.queries.view(tokens, key_heads, group, -1).numpy()
        self.attended = rows.attended.view(tokens, key_heads, group, -1).numpy()
        self.scores = scores.numpy()[..., : segment.end]
        self.shares = shares.numpy()[..., : segment.end]
        own_columns = mask.numpy()[:, 0, 0, : segment.end]
        own_columns[:] = 0 if segment.visible is None else np.where(segment.visible.numpy(), 0, -np.inf)
