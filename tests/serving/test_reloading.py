"""Swapping bundles: the rules on stand-in workers."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from fairtell.errors import FairtellError
from fairtell.serving.http.worker import LiveModel


@pytest.fixture
def live(tmp_path):
    """A pair of files that loads if both hold the same text, which is then the model's id."""
    graph, manifest, workers = tmp_path / "model.mindir", tmp_path / "model.json", []
    state = SimpleNamespace(graph=graph, manifest=manifest, workers=workers, while_loading=lambda: None)

    class Worker:
        alive = True

        def __init__(self):
            workers.append(self)
            texts = {graph.read_text(), manifest.read_text()}
            state.while_loading()
            if len(texts) > 1:
                self.close()
                raise FairtellError("the pair does not match")
            self.about = {"model_id": texts.pop()}

        def call(self, job, argument):
            assert self.alive
            return self.about["model_id"]

        def close(self):
            self.alive = False

    graph.write_text("a")
    manifest.write_text("a")
    with closing(LiveModel(Worker, [graph, manifest])) as state.model:
        state.model.current = state.model.load()
        state.answer = lambda: state.model.call("explain", None)
        yield state
    assert not any(worker.alive for worker in workers)


def test_a_new_pair_is_loaded_once_while_the_old_model_answers(live):
    during = []
    live.while_loading = lambda: during.append(live.answer())
    for path in (live.manifest, live.graph):
        path.write_text("bb")
    for _ in range(3):
        live.model.look()
    assert (during, live.answer(), live.model.reloads) == (["a"], "bb", {"loaded": 1, "failed": 0})
    assert [worker.alive for worker in live.workers] == [False, True]


def test_a_bad_pair_is_tried_once_and_again_when_it_is_mended(live):
    live.graph.write_text("bb")
    for _ in range(4):
        live.model.look()
    assert (live.answer(), live.model.problem) == ("a", "the pair does not match")
    assert [worker.alive for worker in live.workers] == [True, False]
    live.manifest.write_text("bb")
    for _ in range(2):
        live.model.look()
    assert (live.answer(), live.model.problem, live.model.reloads) == ("bb", "", {"loaded": 1, "failed": 1})


@pytest.mark.parametrize("first", ["bb", "a"], ids=["seems damaged", "seems whole"])
def test_a_load_during_which_the_files_change_does_not_count(live, first):
    def complete():
        live.while_loading = lambda: None
        live.graph.write_text("bb")
        live.manifest.write_text("bb")

    live.graph.write_text(first)
    live.while_loading, live.model.asked = complete, True
    live.model.look()
    assert (live.answer(), live.model.reloads) == ("bb", {"loaded": 1, "failed": 0})
    assert [worker.alive for worker in live.workers] == [False, False, True]


def test_unwatched_files_are_loaded_when_asked_or_when_the_process_has_died(live):
    live.graph.write_text("bb")
    live.manifest.write_text("bb")
    for _ in range(3):
        live.model.look(at_files=False)
    assert live.answer() == "a"
    live.model.asked = True
    live.model.look(at_files=False)
    assert live.answer() == "bb"
    live.model.current.close()
    live.model.look(at_files=False)
    assert live.answer() == "bb" and len(live.workers) == 3
