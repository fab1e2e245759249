import pytest

from fairtell.config import make_config
from fairtell.errors import FairtellError
from fairtell.reading import read_reviews


@pytest.fixture
def no_plot(monkeypatch):
    """Drawing takes most of a small `prepare`, and the command's own test covers it."""
    monkeypatch.setattr("fairtell.data.preparing.draw_long_tail", lambda *_: None)


@pytest.fixture
def save(tmp_path):
    def write(content, name="reviews.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(save):
    """Reads a path, or content that it first saves."""

    def run(source, **settings):
        path = save(source) if isinstance(source, str | bytes) else source
        return read_reviews(path, make_config(**settings))

    return run


@pytest.fixture
def refusal(read):
    """The one-line message with which a source is refused."""

    def run(source, **settings):
        with pytest.raises(FairtellError) as caught:
            read(source, **settings)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return run
