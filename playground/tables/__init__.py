"""Read a table, score its rows, resume, and report."""
