"""Outputs that were made somewhere else, and what went wrong with them."""
