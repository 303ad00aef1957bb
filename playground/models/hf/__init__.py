"""Models that run on transformers."""
