"""This package's constraints in other people's code."""
