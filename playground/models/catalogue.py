"""The models that the picker lists, with the size of each download."""

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

LISTED_MODELS = {
    DEFAULT_MODEL: "0.7 GB",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "0.3 GB",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "3.4 GB (needs about 4.5 GB of free memory)",
    "openai-community/gpt2": "0.6 GB",
    "Qwen/Qwen3-0.6B": "1.5 GB",
    "microsoft/Phi-3-mini-4k-instruct": "7.6 GB",
    "microsoft/Phi-3-mini-4k-instruct-gguf/Phi-3-mini-4k-instruct-q4.gguf": "2.4 GB",
}
