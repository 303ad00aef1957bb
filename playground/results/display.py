"""How a result shows itself. The views are imported only when asked for, so results stay plain data."""

from typing import Any


def _views() -> Any:
    from playground.views import results

    return results


class Shown:
    """In a notebook it is the linked view, with a still picture for where no script runs."""

    def _repr_html_(self) -> str:
        return str(_views().fragment_of(self))

    def _repr_svg_(self) -> str:
        return str(_views().still_of(self))


class Charted(Shown):
    def figure(self) -> Any:
        """Its chart as a Plotly figure, to restyle or save."""
        return _views().figure_of(self)

    def to_html(self) -> str:
        """A whole page with its view. It works offline."""
        return str(_views().page_of(self))


class Drawn(Charted):
    def to_svg(self) -> str:
        """A run's ribbon of tokens, or a choice tree."""
        return str(_views().drawing_of(self))
