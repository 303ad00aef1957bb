"""Named rules that call each other. Every kind becomes these, for the picture and the stack."""
