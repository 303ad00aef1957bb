"""A constraint's text -> diagnostics, a language, and a guide. Needs no model."""
