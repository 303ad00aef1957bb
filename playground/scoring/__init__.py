"""The probability of each option: in a list, or at a probability field in JSON."""
