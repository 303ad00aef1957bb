"""One `Model` protocol and its backends. Only the backends import torch."""
