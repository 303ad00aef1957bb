"""A model whose sequences can share a pass, and each sequence's KV cache on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from cachetools import LRUCache

from playground.arguments import checked
from playground.models.hf.decoder import Decoder, Segment
from playground.models.hf.model import HfModel, enough_memory
from playground.models.hf.prefixes import Prefix, PrefixStore
from playground.models.protocol import Context, Logits, Request, TokenTree, check_tokens, shared_length
from playground.models.scheduler import SCHEDULER

_SPARE_COLUMNS = 64
_BATCH_BYTES = 1_000_000_000
_BRANCH_BYTES = 200_000_000


class BatchedModel:
    """It keeps none of transformers' modules, so whatever the decoder has packed is freed."""

    def __init__(self, model: HfModel, decoder: Decoder) -> None:
        self.info, self.tokenizer, self.vocabulary = model.info, model.tokenizer, model.vocabulary
        self.context_length, self.window, self.cost = model.context_length, model.reach.window, model.cost
        self.decoder, self.prefixes = decoder, PrefixStore[KVCache](enabled=True)
        self.batch_tokens = _BATCH_BYTES // decoder.new_cache(1).nbytes

    def __repr__(self) -> str:
        return f"<Model {self.info.name}: {self.info}>"

    def context(self, private: bool = False) -> "BatchedContext":
        return BatchedContext(self, private)

    def batch_logits(self, requests: Sequence[tuple[Context, Request]]) -> list[Logits]:
        inputs = [_Input(context, request) for context, request in requests if isinstance(context, BatchedContext)]
        # The rounding of a private context must not depend on what other callers feed meanwhile.
        run = partial(self._run) if any(each.context.private for each in inputs) else self._run
        for chunk, work in self._chunks(inputs):
            segments = [each.segment(part) for each, part in chunk]
            for (each, _), rows in zip(chunk, SCHEDULER.run_batched(run, segments, work, self.cost), strict=True):
                each.rows += [rows] * bool(len(rows))
        return [each.finish() for each in inputs]

    def _chunks(self, inputs: list["_Input"]) -> Iterator[tuple[list[tuple["_Input", range]], float]]:
        """Each pass's share of the tokens, and the work in it."""
        chunk, work = list[tuple[_Input, range]](), 0.0
        for each in inputs:
            done = 0
            while done < len(each.tokens):
                if work > self.cost.chunk - 1:
                    yield chunk, work
                    chunk, work = [], 0.0
                seen = each.start + done
                part = range(done, len(each.tokens))[: self.cost.fitting(self.cost.chunk - work, seen)]
                chunk.append((each, part))
                work, done = work + self.cost.of(len(part), seen), part.stop
        if chunk:
            yield chunk, work

    def _run(self, callers: list[list[Segment]]) -> list[list[Logits]]:
        with enough_memory():
            rows = iter(self.decoder([segment for segments in callers for segment in segments]))
        return [[next(rows) for _ in segments] for segments in callers]


@dataclass(eq=False)
class KVCache:
    """Copy on write: only the context that made it writes to it, and not in the `shared` columns that others read."""

    tensor: torch.Tensor
    shared: int = 0


@dataclass(eq=False)
class BatchedContext:
    """`branches` keeps the cache's columns for the nodes of recent trees on `tokens`, each under its path."""

    model: BatchedModel
    private: bool
    tokens: list[int] = field(default_factory=list)
    cache: KVCache | None = None
    owns_cache: bool = False
    branches: LRUCache[tuple[int, ...], torch.Tensor] = field(
        default_factory=lambda: LRUCache(_BRANCH_BYTES, lambda column: column.nbytes)
    )
    can_rewind = True

    @checked
    def logits(self, tokens: list[int], last: int = 1) -> Logits:
        return self.model.batch_logits([(self, Request(list(tokens), last=last))])[0]

    def tree_logits(self, before: list[int], tree: TokenTree, nodes: Sequence[int]) -> Logits:
        return self.model.batch_logits([(self, Request(before, tree, nodes))])[0]

    def fork(self) -> "BatchedContext":
        if self.cache:
            self.cache.shared = max(self.cache.shared, len(self.tokens))
        return BatchedContext(self.model, self.private, self.tokens, self.cache)

    def share(self, logits: Logits | None = None) -> None:
        if self.tokens and not self.private and (cache := self.fork().cache):
            self.model.prefixes.add(Prefix(self.tokens, cache, cache.tensor.nbytes, logits))

    def seek(self, tokens: list[int]) -> int:
        """Keep as much of `tokens` as this cache or a shared one holds, and return how much that is."""
        kept = shared_length(self.tokens, tokens)
        if not kept == len(tokens) == len(self.tokens):
            self.branches.clear()
        if kept < len(tokens) and not self.private and (found := self.model.prefixes.longest(tokens, kept, False)):
            self.cache, self.owns_cache, kept = found[0].cache, False, found[1]
        self.tokens = tokens[:kept]
        return kept

    @torch.inference_mode()
    def writable(self, start: int, end: int) -> torch.Tensor:
        """The cache, with these columns free to be written and those before them as they are."""
        old = self.cache
        if old and self.owns_cache and old.shared <= start and end <= old.tensor.shape[3]:
            return old.tensor
        with enough_memory():
            tensor = self.model.decoder.new_cache(end + end // 8 + _SPARE_COLUMNS)
        if old:
            _copy(old.tensor[:, :, :, :start], tensor[:, :, :, :start])
        self.cache, self.owns_cache = KVCache(tensor), True
        return tensor


class _Input:
    """What one request feeds: the tokens that its context lacks, and then the nodes of its tree."""

    def __init__(self, context: BatchedContext, request: Request) -> None:
        self.context, self.request, self.rows = context, request, list[Logits]()
        self.wanted = len(request.nodes) if request.tree else request.last
        self.is_first = not (context.tokens or context.private or request.tree)
        self.tokens: list[int] = []
        self.start = 0
        self.paths: list[list[int]] = []  # for each node fed, its ancestors' columns and its own
        self.columns: dict[tuple[int, ...], int] = {}  # of the nodes fed, by their paths
        restored: list[torch.Tensor] = []
        if request.tree:
            restored = self._lay_out_tree(request.tree)
        else:
            context.branches.clear()
            check_tokens(request.tokens, self.wanted, context.model.vocabulary)
            known = context.model.prefixes.exactly(request.tokens, self.wanted) if self.is_first else None
            if known and known.logits is not None:
                context.cache, context.owns_cache, self.rows, self.is_first = known.cache, False, [known.logits], False
                return
            self.start = context.seek(request.tokens[: -self.wanted])
            self.tokens = request.tokens[self.start :]
        self.cache = context.writable(self.start - len(restored), self.start + len(self.tokens))
        for column, values in enumerate(restored, self.start - len(restored)):
            _copy(values, self.cache[:, :, :, column])

    def _lay_out_tree(self, tree: TokenTree) -> list[torch.Tensor]:
        """Returns the columns of ancestors that need not be fed again. They come first."""
        context, before, nodes = self.context, self.request.tokens, self.request.nodes
        self.start = context.seek(before)
        self.tokens, ancestors = before[self.start :], tree.leading_to(nodes)
        keys, paths, restored = {-1: tuple[int, ...]()}, {-1: list[int]()}, []
        for node in (*ancestors, *nodes):
            keys[node] = (*keys[tree.parents[node]], tree.tokens[node])
        for node in ancestors:
            if tree.parents[node] in paths and (column := context.branches.get(keys[node])) is not None:
                paths[node], self.start = [*paths[tree.parents[node]], self.start], self.start + 1
                restored.append(column)
        for node in (*(node for node in ancestors if node not in paths), *nodes):
            self.columns[keys[node]] = self.start + len(self.tokens)
            paths[node] = [*paths[tree.parents[node]], self.columns[keys[node]]]
            self.tokens.append(tree.tokens[node])
            self.paths.append(paths[node])
        check_tokens(self.tokens, self.wanted, context.model.vocabulary)
        return restored

    def segment(self, part: range) -> Segment:
        """Some of the tokens. A node sees the request's tokens and its own ancestors, and nothing else."""
        start, end, window = self.start + part.start, self.start + part.stop, self.context.model.window
        trunk, first_node = len(self.request.tokens), len(self.tokens) - len(self.paths)
        positions, visible = list(range(start, end)), None
        if len(part) > 1 or part.stop > first_node or end > window:
            seen = np.tri(len(part), end, start, dtype=bool)
            for row, index in enumerate(part):
                if index >= first_node:
                    path = self.paths[index - first_node]
                    positions[row], seen[row, trunk:] = trunk + len(path) - 1, False
                    seen[row, path[-int(min(window, len(path))) :]] = True
                seen[row, : int(min(trunk, max(0, positions[row] - window + 1)))] = False
            visible = torch.from_numpy(seen)
        wanted = min(len(part), max(0, part.stop - (len(self.tokens) - self.wanted)))
        return Segment(self.cache, start, self.tokens[part.start : part.stop], positions, visible, wanted)

    def finish(self) -> Logits:
        """Only now does the context count on the new columns, so a pass that fails leaves it sound."""
        self.context.tokens = list(self.request.tokens)
        for path, column in self.columns.items():
            values = self.cache[:, :, :, column]
            self.context.branches[path] = _copy(values, values.new_empty(values.shape))
        logits = self.rows[0] if len(self.rows) == 1 else np.concatenate(self.rows)
        if self.is_first:
            self.context.share(logits.copy())
        return logits


@torch.inference_mode()
def _copy(source: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """On one core. torch's copy would give a request's thread an OpenMP team; see `Scheduler.keep_to_one_thread`."""
    if not target.is_cpu:
        return target.copy_(source)
    np.copyto(target.view(torch.uint8).numpy(), source.view(torch.uint8).numpy())
    return target
