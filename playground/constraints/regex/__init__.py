"""Python regex text -> an expression, with diagnostics and fixes."""
