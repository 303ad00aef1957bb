"""A model and a guide -> a `Trace` or `Scores`. Start reading at rounds.py."""
