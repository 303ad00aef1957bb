"""JSON Schema text -> a normal form that both engines read, with diagnostics."""
