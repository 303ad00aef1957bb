"""Regex or schema text -> diagnostics, an automaton or a grammar, and a guide. Needs no model."""
