"""Models that run on llama.cpp."""
