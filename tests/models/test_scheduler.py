"""Fairness is counted in passes. No test here depends on how long anything takes."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from playground.callers import Caller, Cancelled
from playground.models import scheduler
from playground.models.scheduler import Cost, Scheduler

COST, CHUNK = Cost(1), 32


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """However busy this machine is, a caller is back before the next pass starts."""
    monkeypatch.setattr(scheduler, "_RETURN_SECONDS", 0.3)


class Room:
    """Requests on threads of their own. `passes` lists who was in each pass, and with how much work."""

    def __init__(self):
        self.scheduler, self.passes, self.threads = Scheduler(), [], ThreadPoolExecutor(40)
        self.is_closed, self.changed = False, threading.Condition()

    def one_pass(self, items):
        if ("bad", 1) in items:
            raise ZeroDivisionError
        with self.changed:
            self.passes.append(items)
            self.changed.notify_all()
        return items

    def request(self, client, work, count=10**9, name=None):
        def feed():
            with Caller(client, lambda: self.is_closed).served():
                for _ in range(count):
                    item = (name or client, work)
                    assert self.scheduler.run_batched(self.one_pass, item, work, COST) == item

        return self.threads.submit(feed)

    def wait(self, passes):
        with self.changed:
            wanted = len(self.passes) + passes
            assert self.changed.wait_for(lambda: len(self.passes) >= wanted, 60)

    def during(self, name):
        numbers = [number for number, items in enumerate(self.passes) if name in dict(items)]
        return self.passes[numbers[0] : numbers[-1] + 1]


@pytest.fixture
def room():
    yield (room := Room())
    room.is_closed = True
    room.threads.shutdown()


def total(passes):
    return sum(8 + sum(work for _, work in items) for items in passes)


@pytest.mark.parametrize(("requests", "work"), [(1, CHUNK), (4, CHUNK), (4, 1), (16, 1)])
def test_a_run_behind_a_heavy_client_takes_at_most_about_twice_as_long(room, requests, work):
    for _ in range(requests):
        room.request("heavy", work)
    room.wait(150)
    room.request("light", 1, 400).result()
    assert total(room.during("light")) <= 2.2 * 400 * (8 + 1)
    assert any("heavy" in dict(items) for items in room.during("light"))


@pytest.mark.parametrize("attempt", range(20))
def test_a_short_request_waits_for_none_of_a_long_prompts_chunks(room, request, attempt):
    request.addfinalizer(partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-6)  # so that threads also meet in the gaps between two holds of the lock
    room.request("heavy", CHUNK)
    room.wait(20)
    room.request("light", 1, 6).result()
    assert room.during("light") == [[("light", 1)]] * 6


def test_a_client_with_six_long_prompts_gets_no_more_passes_than_one_with_one(room):
    for _ in range(6):
        room.request("many", CHUNK)
    room.wait(30)
    room.request("one", CHUNK, 120).result()
    names = [name for [(name, _)] in room.during("one")]
    assert names.count("many") == pytest.approx(120, abs=12)


def test_many_clients_share_each_pass(room):
    for client in range(12):
        room.request(client, 1)
    room.wait(100)
    room.request("last", 1, 60).result()
    assert [len(items) for items in room.during("last")[-20:]] == [13] * 20


def test_one_requests_error_or_stop_leaves_the_others_whole(room):
    others = [room.request(client, 1) for client in range(3)]
    room.wait(40)
    with pytest.raises(ZeroDivisionError):
        good, bad = room.request("good", 1, 30), room.request("bad", 1)
        bad.result()
    with Caller("gone", lambda: True).served(), pytest.raises(Cancelled):
        room.scheduler.run(lambda: pytest.fail("it ran"), 1, COST)
    good.result()
    assert not any(other.done() for other in others)


def from_threads(turns, work):
    everyone = threading.Barrier(4)

    def call(_):
        everyone.wait()
        return turns.run(work, 1, COST)

    with ThreadPoolExecutor(4) as callers:
        return list(callers.map(call, range(4)))


def test_passes_never_overlap_and_stay_on_their_callers_threads():
    running = threading.Lock()

    def work():
        assert running.acquire(blocking=False)
        threading.Event().wait(0.01)
        running.release()
        return threading.get_ident()

    assert len(set(from_threads(Scheduler(), work))) == 4


def test_a_servers_passes_share_one_thread_but_the_main_thread_does_its_own():
    turns = Scheduler()
    turns.keep_to_one_thread()
    assert len(set(from_threads(turns, threading.get_ident))) == 1
    assert turns.run(threading.current_thread, 1, COST) is threading.main_thread()


def test_others_count_while_they_are_in_a_pass_and_while_they_are_due_back(monkeypatch):
    monkeypatch.setattr(scheduler, "_RETURN_SECONDS", 60)
    passes, first, second = Scheduler(), Caller("first"), Caller("second")

    def sees_others(caller):
        with caller.served():
            return passes.has_others()

    assert not sees_others(second)
    with first.served():
        assert passes.run(partial(sees_others, second), 1, COST)
    assert (sees_others(first), sees_others(second)) == (False, True)
