"""A model whose sequences can share a pass, and each sequence's KV cache on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from cachetools import LRUCache

from playground.arguments import checked
from playground.models.hf.attention import Segment
from playground.models.hf.decoder import Decoder
from playground.models.hf.model import HfModel
from playground.models.hf.prefixes import Prefix, PrefixStore
from playground.models.hf.runner import enough_memory
from playground.models.protocol import Context, Logits, Request, TokenTree, check_tokens, shared_length
from playground.models.scheduler import SCHEDULER

_SPARE_COLUMNS = 64
# A product of packed weights is bound by reading them, and takes about as long for four tokens as for one.
_SPARE_TOKENS = 3
_BATCH_BYTES = 1_000_000_000
_BRANCH_BYTES = 200_000_000


class BatchedModel:
    """It takes the tokenizer and the facts of the transformers `model`, and runs on the `decoder` alone."""

    def __init__(self, model: HfModel, decoder: Decoder) -> None:
        self.info = replace(model.info, dtype=str(decoder.weights.dtype).removeprefix("torch."))
        self.tokenizer = model.tokenizer
        self.vocabulary = model.vocabulary
        self.context_length = model.context_length
        self.window = model.runner.reach.window
        self.cost = model.runner.cost
        self.decoder = decoder
        self.prefixes = PrefixStore[KVCache](enabled=True)
        self.batch_tokens = _BATCH_BYTES // decoder.new_cache(1).nbytes

    def __repr__(self) -> str:
        return f"<Model {self.info.name}: {self.info}>"

    def context(self, private: bool = False) -> "BatchedContext":
        return BatchedContext(self, private)

    def spare_tokens(self) -> int:
        """0 while other requests could fill the pass."""
        return _SPARE_TOKENS if self.decoder.weights.is_packed and not SCHEDULER.has_others() else 0

    def batch_logits(self, requests: Sequence[tuple[Context, Request]]) -> list[Logits]:
        inputs = [_Input(context, request) for context, request in requests if isinstance(context, BatchedContext)]
        # The rounding of a private context must not depend on what other callers feed meanwhile. The scheduler joins
        # only requests whose `run` is equal, and a new `partial` equals nothing else.
        run = partial(self._run) if any(each.context.private for each in inputs) else self._run
        for chunk, work in self._chunks(inputs):
            segments = [each.segment(part) for each, part in chunk]
            results = SCHEDULER.run_batched(run, segments, work, self.cost)
            for (each, _), rows in zip(chunk, results, strict=True):
                if len(rows):
                    each.rows.append(rows)
        return [each.finish() for each in inputs]

    def _chunks(self, inputs: list["_Input"]) -> Iterator[tuple[list[tuple["_Input", range]], float]]:
        """Each pass's share of the tokens, and the work in it."""
        chunk: list[tuple[_Input, range]] = []
        work = 0.0
        for each in inputs:
            done = 0
            while done < len(each.tokens):
                if work > self.cost.chunk - 1:
                    yield chunk, work
                    chunk = []
                    work = 0.0
                seen = each.start + done
                room = self.cost.fitting(self.cost.chunk - work, seen)
                part = range(done, min(done + room, len(each.tokens)))
                chunk.append((each, part))
                work += self.cost.of(len(part), seen)
                done = part.stop
        if chunk:
            yield chunk, work

    def _run(self, callers: list[list[Segment]]) -> list[list[Logits]]:
        with enough_memory():
            rows = iter(self.decoder.forward([segment for segments in callers for segment in segments]))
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
        if self.private or not self.tokens:
            return
        if cache := self.fork().cache:
            self.model.prefixes.add(Prefix(self.tokens, cache, cache.tensor.nbytes, logits))

    def seek(self, tokens: list[int]) -> int:
        """Keep as much of `tokens` as this cache or a shared one holds, and return how much that is."""
        kept = shared_length(self.tokens, tokens)
        if not kept == len(tokens) == len(self.tokens):
            self.branches.clear()
        if kept < len(tokens) and not self.private:
            shared = self.model.prefixes.longest(tokens, kept, is_long=False)
            if shared:
                prefix, kept = shared
                self.cache = prefix.cache
                self.owns_cache = False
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
        self.cache = KVCache(tensor)
        self.owns_cache = True
        return tensor


class _Input:
    """What one request feeds: the tokens that its context lacks, and then the nodes of its tree."""

    def __init__(self, context: BatchedContext, request: Request) -> None:
        self.context = context
        self.request = request
        self.rows: list[Logits] = []
        self.wanted = len(request.nodes) if request.tree else request.last
        self.is_first = not (context.tokens or context.private or request.tree)
        self.tokens: list[int] = []
        self.start = 0  # the cache's column for the first of `tokens`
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
                context.cache = known.cache
                context.owns_cache = False
                self.rows = [known.logits]
                self.is_first = False
                return
            self.start = context.seek(request.tokens[: -self.wanted])
            self.tokens = request.tokens[self.start :]
        self.cache = context.writable(self.start - len(restored), self.start + len(self.tokens))
        for column, values in enumerate(restored, self.start - len(restored)):
            _copy(values, self.cache[:, :, :, column])

    def _lay_out_tree(self, tree: TokenTree) -> list[torch.Tensor]:
        """Give each node a column. Returns the saved columns of ancestors that need not be fed, which come first."""
        context = self.context
        nodes = self.request.nodes
        ancestors = tree.leading_to(nodes)
        self.start = context.seek(self.request.tokens)
        self.tokens = self.request.tokens[self.start :]

        tokens_to: dict[int, tuple[int, ...]] = {-1: ()}  # for each node, the tokens from the root down to it
        for node in (*ancestors, *nodes):
            tokens_to[node] = (*tokens_to[tree.parents[node]], tree.tokens[node])

        columns_to: dict[int, list[int]] = {-1: []}  # and the columns of those tokens
        restored = []
        for node in ancestors:
            parent = tree.parents[node]
            saved = context.branches.get(tokens_to[node]) if parent in columns_to else None
            if saved is not None:
                columns_to[node] = [*columns_to[parent], self.start]
                self.start += 1
                restored.append(saved)

        unsaved = [node for node in ancestors if node not in columns_to]
        for node in (*unsaved, *nodes):
            column = self.start + len(self.tokens)
            self.columns[tokens_to[node]] = column
            columns_to[node] = [*columns_to[tree.parents[node]], column]
            self.tokens.append(tree.tokens[node])
            self.paths.append(columns_to[node])
        check_tokens(self.tokens, self.wanted, context.model.vocabulary)
        return restored

    def segment(self, part: range) -> Segment:
        """Some of the tokens. A node sees the request's tokens and its own ancestors, and nothing else."""
        start = self.start + part.start
        end = self.start + part.stop
        window = self.context.model.window
        trunk = len(self.request.tokens)  # the columns before the tree
        first_node = len(self.tokens) - len(self.paths)
        positions = list(range(start, end))
        visible = None
        if len(part) > 1 or part.stop > first_node or end > window:
            visible = np.tri(len(part), end, start, dtype=bool)
            for row, index in enumerate(part):
                if index >= first_node:
                    path = self.paths[index - first_node]
                    positions[row] = trunk + len(path) - 1
                    visible[row, trunk:] = False
                    visible[row, path[-int(min(window, len(path))) :]] = True
                window_start = max(0, positions[row] - window + 1)
                visible[row, : int(min(trunk, window_start))] = False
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
