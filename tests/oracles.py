"""Slow, plain versions of the library's numbers, written from their definitions with no cache and no tree."""

import math
import unicodedata

import torch


def next_logprobs(network, tokens):
    with torch.no_grad():
        return network(torch.tensor([tokens]), use_cache=False).logits[0, -1].double().log_softmax(-1)


def boundary_tokens(vocabulary):
    found = set(vocabulary.end_ids)
    for token, data in enumerate(vocabulary.tokens):
        text = data.decode(errors="ignore")
        first = text.lstrip(" ")[:1]
        if text.encode() == data and first and (first in "\r\n" or unicodedata.category(first)[0] == "P"):
            found.add(token)
    return found


def score_options(network, encode, vocabulary, context, texts, ends_for, counts_ends=True):
    """The logprob and masked probability of each text. `ends_for(rest)` gives the tokens that write `rest` and end."""
    paths = [encode(context + text) for text in texts]
    root = encode(context)
    while any(path[: len(root)] != root for path in paths):
        root = root[:-1]
    rows = {}

    def at(prefix):
        if tuple(prefix) not in rows:
            rows[tuple(prefix)] = next_logprobs(network, prefix).exp()
        return rows[tuple(prefix)]

    def onward(prefix):
        return {path[len(prefix)] for path in paths if path[: len(prefix)] == prefix and len(path) > len(prefix)}

    def end_mass(path, length):
        ends = set(ends_for(vocabulary.join(path[length:]))) - onward(path[:length])
        return at(path[:length])[list(ends)].sum().item()

    def fork_mass(prefix):
        ending = sum(end_mass(path, len(prefix)) for path in paths if path[: len(prefix)] == prefix)
        return ending + at(prefix)[list(onward(prefix))].sum().item()

    results = []
    for path in paths:
        prob, masked, total, masked_total = 1.0, 1.0, 0.0, 0.0
        for length in range(len(root), len(path) + 1):
            total += prob * (end_mass(path, length) if counts_ends else length == len(path))
            masked_total += masked * end_mass(path, length) / fork_mass(path[:length])
            if length < len(path):
                edge = at(path[:length])[path[length]].item()
                prob, masked = prob * edge, masked * edge / fork_mass(path[:length])
        results.append((math.log(total), masked_total))
    return results
