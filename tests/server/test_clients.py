import threading
from contextlib import ExitStack

from playground.callers import current_caller
from tests.plain_http import call, send
from tests.support import Scripted


class Endless(Scripted):
    """After a prompt that starts with "!" it stalls until released, noting who asked."""

    def __init__(self):
        super().__init__(lambda text: ["a"])
        self.callers, self.arrived, self.released = [], threading.Semaphore(0), threading.Event()

    def logits(self, tokens, last=1):
        if tokens[0] == self.id("!"):
            self.callers.append(current_caller())
            self.arrived.release()
            self.released.wait(60)
        return super().logits(tokens, last)


def test_one_clients_runs_hold_up_nobody_and_stop_when_it_hangs_up(serve, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MAX_QUEUE", "12")
    address = serve(model := Endless())
    with ExitStack() as streams:
        for number in range(6):
            streams.enter_context(send(address, "generate", [f"!{number}", "[ab]+~"]))
            assert model.arrived.acquire(timeout=60)
        assert {caller.client for caller in model.callers} == {"127.0.0.1"}
        assert "6 requests under way" in call(address, "choices", ["?", ["a", "b"]])["error"]
        assert call(address, "choices", ["?", ["a", "b"]], client="a classmate")["best"] == "a"
    for caller in model.callers:
        assert any(caller.is_gone() or model.released.wait(0.1) for _ in range(600))
    model.released.set()
    assert call(address, "generate", ["?", "[ab]{200}"], client="later")["valid"]
    assert len(model.callers) == 6  # none of them made a second pass


def test_a_plain_call_with_the_arguments_of_the_first_release_or_fewer_is_answered(serve):
    address = serve(Scripted(lambda text: ["a"]))
    assert call(address, "generate", ["?", "a", None, False, 256, 0, 1, None, " But wait,", 0, False, ""])["valid"]
    assert call(address, "check", ["a", None, False, "a"])["matches"]
    assert call(address, "generate", ["?", "b"])["text"] == "b"
