"""Slow, plain versions of the library's numbers, written from their definitions with no cache and no tree."""

import math
import re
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


def boundary_scores(probs_after, vocabulary, paths, texts):
    """Each option's probability under "boundary": all that starts with it and a boundary, less longer ones."""
    ends = boundary_tokens(vocabulary)
    digits = [token for token, data in enumerate(vocabulary.tokens) if data[:1].isdigit()]

    def is_boundary(text, following):
        return following[0] in ends and not (text[-1].isdigit() and re.match(rb"[.,]\d", vocabulary.join(following)))

    def whole(path, text):
        probs = probs_after(path)
        mass = sum(probs[token] for token in ends if is_boundary(text, [token]))
        for mark in (token for token in ends if text[-1].isdigit() and vocabulary.tokens[token] in (b".", b",")):
            mass -= probs[mark] * probs_after([*path, mark])[digits].sum()
        return mass * math.prod(probs_after(path[:n])[path[n]] for n in range(len(path)))

    found = {}
    for path, text in sorted(zip(paths, texts, strict=True), key=lambda pair: -len(pair[0])):
        longer = [(p, t) for p, t in zip(paths, texts, strict=True) if len(p) > len(path) and p[: len(path)] == path]
        found[text] = whole(path, text) - sum(found[t] for p, t in longer if is_boundary(text, p[len(path) :]))
    return [float(found[text]) for text in texts]
