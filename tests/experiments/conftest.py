import pytest

from fairtell.report import charts


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing takes most of a report's time. The report of a process of its own keeps its charts."""
    drawn = []
    monkeypatch.setattr(charts, "draw", lambda panels: drawn.extend(panels) or "")
    return drawn
