"""An automaton or a result -> SVG, Plotly figures and HTML. Users' text is escaped here and nowhere else."""
