"""The engines that servers run, as they are shipped, and where each differs from a constraint."""
