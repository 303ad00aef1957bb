"""What would go wrong if the same pattern were handed to Outlines as shipped. This runs in the worker process."""

from outlines_core import Index, Vocabulary

from playground.constraints import charsets
from playground.constraints.engines.automaton.automaton import Automaton
from playground.errors import Diagnostic


def regex_portability(source: str, automaton: Automaton) -> list[Diagnostic]:
    """Search both automata together for the shortest text that ours accepts and Outlines' loses."""
    whole = (0, len(source))
    plain = [automaton.example_of(symbol) for symbol in {s for row in automaton.moves for s in row}]
    rare = [chr(low) for chars in automaton.alphabet.members[1:] for low, _ in chars[:8]]
    try:
        stock = _StockIndex(source, plain + rare)
    except ValueError:
        return [Diagnostic("hint", "Outlines as shipped refuses this pattern, though it runs here.", whole)]
    everything = sorted(plain) + rare
    trials = [[c for c in chars if c.isprintable() or c in "\n\r\t"] for chars in (sorted(plain), everything)]
    found = (_shortest_lost(automaton, stock, chars) for chars in (*trials, everything))
    if (lost := next((text for text in found if text is not None), None)) is None:
        return []
    if unseen := [c for c in lost if not c.isprintable() and c not in "\n\r\t"]:
        message = f"Outlines as shipped loses texts with the unprintable character U+{ord(unseen[0]):04X}."
        return [Diagnostic("hint", f"{message} No printable text was found that it loses.", whole)]
    example = f"`{charsets.visible(lost)}`" if lost else "the empty text"
    message = f"Outlines as shipped can never produce {example}"
    if len(lost) > 1 and _StockIndex(source, [*plain, *rare, lost]).accepts_as_one_token(lost):
        message += " unless one of the model's tokens happens to span the place where it gets stuck"
    return [Diagnostic("hint", f"{message}. This pattern matches it, and here it is allowed.", whole)]


class _StockIndex:
    def __init__(self, source: str, pieces: list[str]) -> None:
        self.ids = {piece: number for number, piece in enumerate(dict.fromkeys([*map(chr, range(0x80)), *pieces]))}
        tokens = {piece.encode(): [number] for piece, number in self.ids.items()}
        try:
            self.index = Index(source, Vocabulary(len(tokens), tokens))
        except ValueError:
            # It may only lack a token for a character that it reads differently; single bytes spell them all.
            tokens |= {bytes([byte]): [len(tokens) + byte] for byte in range(0x80, 0x100)}
            self.index = Index(source, Vocabulary(len(tokens) + 0x100, tokens))
        self.start: int = self.index.get_initial_state()

    def step(self, state: int | None, piece: str) -> int | None:
        return None if state is None else self.index.get_next_state(state, self.ids[piece])

    def is_final(self, state: int | None) -> bool:
        return state is not None and bool(self.index.is_final_state(state))

    def accepts_as_one_token(self, text: str) -> bool:
        return self.is_final(self.step(self.start, text))


def _shortest_lost(automaton: Automaton, stock: _StockIndex, characters: list[str]) -> str | None:
    symbols = {character: automaton.alphabet.class_of(ord(character)) for character in characters}
    texts: dict[tuple[int, int | None], str] = {(0, stock.start): ""}
    queue = list(texts)
    for ours, theirs in queue:
        if ours in automaton.accepting and not stock.is_final(theirs):
            return texts[ours, theirs]
        for character, symbol in symbols.items():
            if symbol in automaton.moves[ours]:
                pair = (automaton.moves[ours][symbol], stock.step(theirs, character))
                if pair not in texts:
                    texts[pair] = texts[ours, theirs] + character
                    queue.append(pair)
    return None
