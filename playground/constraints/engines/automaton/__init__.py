"""The finite-state engine: expression -> automaton -> token masks."""
