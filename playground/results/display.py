"""How a result shows itself. The views are imported only when asked for, so results stay plain data."""

from typing import Any


class Displayed:
    def figure(self) -> Any:
        """Its chart as a Plotly figure, to restyle or save."""
        from playground.views.results import figure_of

        return figure_of(self)

    def to_html(self) -> str:
        """A whole page that works offline."""
        from playground.views.results import page_of

        return page_of(self)

    def _repr_html_(self) -> str:
        from playground.views.results import fragment_of

        return fragment_of(self)
