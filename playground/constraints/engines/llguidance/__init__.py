"""The llguidance engine, for what no finite table holds. It has a parser with a stack, and no states to draw."""
