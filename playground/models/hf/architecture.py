"""What an architecture's config says about where a cache, or one pass over a tree, stops equalling a plain pass."""

from dataclasses import dataclass
from math import inf
from typing import Any

# The tests hold these architectures' caches to a plain pass. Any other is tried when it is first used.
TESTED = frozenset("llama qwen2 qwen3 phi3 mistral gemma2 gemma3_text llama4_text gpt_oss gpt2".split())


@dataclass(frozen=True)
class Reach:
    """Lengths in tokens.

    Past `window`, some layers no longer see the start, which a tree's mask would override. `longest_pass` bounds a
    whole tree, for layers that count tokens as they are fed and not by their positions. A sequence longer than
    `rope_switch` has other rotary factors at every position, so nothing computed on one side holds on the other.
    """

    window: float
    longest_pass: float
    rope_switch: float

    @classmethod
    def of(cls, config: Any) -> "Reach":
        def least(*names: str) -> float:
            values = (getattr(config, name, None) for name in names)
            return min((value for value in values if isinstance(value, int) and value > 0), default=inf)

        rope = getattr(config, "rope_parameters", None) or {}
        kinds = [rope, *(value for value in rope.values() if isinstance(value, dict))]  # one for each type of layer
        switches = {kind["original_max_position_embeddings"] for kind in kinds if kind.get("rope_type") == "longrope"}
        # Llama 4 scales its queries from `floor_scale` tokens on.
        unscaled = least("floor_scale") - 1 if getattr(config, "attn_temperature_tuning", False) else inf
        longest_pass = min(least("window_size"), unscaled)
        return cls(least("sliding_window", "attention_chunk_size"), longest_pass, min(switches, default=inf))
