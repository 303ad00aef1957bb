"""Grammars in GBNF and Lark."""
