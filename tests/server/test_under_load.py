import json
import os
import signal
import uuid

import psutil
import pytest
from serving import reply, wait_for

from nmt.server.lanes import BATCH_SIZE
from nmt.server.settings import MB, SHORT_BYTES

LONG = "\n".join(["filler " * 20] * 200)
SMALL = {"queue": 3, "lines": 300, "text_mb": 0.1, "file_mb": 0.1}


def batches(server):
    record = server.log.with_name("batches").read_text()
    return [json.loads(line) for line in record[: record.rfind("\n")].splitlines()]


def was_translated(server, line):
    return any(line in batch["lines"] for batch in batches(server))


def wait_for_requests(server, count, lane="short"):
    wait_for(lambda: server.metric(f'nmt_requests_in_progress{{lane="{lane}"}}') == count)


class Held:
    """A request that a worker has begun, and cannot finish until it is released."""

    def __init__(self, server, rest=""):
        self.file = server.log.with_name(uuid.uuid4().hex)
        self.text = f"hold {self.file.name}{rest}"
        self.connection = server.begin(self.text)
        first_line = self.text.partition("\n")[0]
        self.worker = wait_for(lambda: [each["worker"] for each in batches(server) if first_line in each["lines"]])[0]

    def release(self):
        self.file.touch()
        assert reply(self.connection).json == {"translatedText": self.text.upper()}


@pytest.mark.parametrize("workers", ["forked", "one thread"])
def test_requests_that_wait_share_a_batch_and_get_their_own_answers(scripted, workers):
    server, texts = scripted(workers=workers), [f"text {number}" for number in range(20)]
    held = Held(server)
    waiting = [server.begin(text) for text in texts]
    wait_for_requests(server, 21)
    held.release()
    assert [reply(one).json["translatedText"] for one in waiting] == [text.upper() for text in texts]
    assert sorted(batches(server)[-1]["lines"]) == sorted(texts)


@pytest.mark.parametrize("q", [["one", "two", "six", "ten"], LONG.split("\n")], ids=["short", "long"])
def test_one_request_uses_all_cores(scripted, q):
    server = scripted(cores=2, workers="forked")
    before = len(batches(server))
    assert server.translate(q).json["translatedText"] == [line.upper() for line in q]
    assert len({batch["worker"] for batch in batches(server)[before:]}) == 2


def test_a_long_request_does_not_hold_up_a_short_one(scripted):
    held = Held(scripted(), " " + "x" * SHORT_BYTES)
    assert scripted().translate("quick").json == {"translatedText": "QUICK"}
    held.release()


def test_without_fork_each_core_has_a_thread_in_each_lane(scripted):
    server = scripted(cores=2, workers="threads")
    at_once = [Held(server, rest) for rest in ("", "", " " + "x" * SHORT_BYTES, " " + "y" * SHORT_BYTES)]
    assert {held.worker for held in at_once} == {server.process.pid}
    for held in at_once:
        held.release()


def test_long_requests_take_turns(scripted):
    server = scripted()
    held = Held(server, f"\n{LONG}\nthe end of the first")
    second = server.begin("y" * SHORT_BYTES)
    wait_for_requests(server, 2, "long")
    held.release()
    assert reply(second).status == 200
    assert batches(server)[-1]["lines"][-1] == "the end of the first"


def test_work_for_a_client_that_has_gone_is_dropped(scripted):
    server = scripted()
    held, queued = Held(server), server.begin("never wanted")
    begun = Held(server, f"\n{LONG}\nnever reached")
    wait_for_requests(server, 2)
    queued.close()
    begun.connection.close()
    wait_for_requests(server, 1)
    wait_for_requests(server, 0, "long")
    begun.file.touch()
    held.release()
    assert server.translate(LONG).status == server.translate("after").status == 200
    assert not was_translated(server, "never wanted") and not was_translated(server, "never reached")


def test_a_huge_line_is_given_up_with_its_client(scripted):
    server = scripted(workers="forked")
    held = Held(server, " " + "x" * 3 * BATCH_SIZE)
    held.connection.close()
    wait_for(lambda: not psutil.pid_exists(held.worker))
    assert server.translate(LONG).json == {"translatedText": LONG.upper()}
    assert server.metric('nmt_workers_killed_total{lane="long"}') == 0


def test_a_killed_worker_is_replaced_and_its_request_is_answered(scripted):
    server = scripted(cores=2, workers="forked")
    held = Held(server)
    for worker in server.workers():  # the idle ones too
        worker.kill()
    held.release()
    assert server.translate(["a", "b"]).json == {"translatedText": ["A", "B"]}
    assert server.translate(LONG).json == {"translatedText": LONG.upper()}
    assert [worker.status() == psutil.STATUS_ZOMBIE for worker in server.workers()] == [False] * 4


@pytest.mark.parametrize(("order", "workers"), [("die", "forked"), ("raise", "forked"), ("raise", "one thread")])
def test_a_request_that_breaks_its_worker_fails_alone_and_stays_out_of_the_log(scripted, order, workers):
    server = scripted(workers=workers)
    held = Held(server)
    waiting = [server.begin(text) for text in ("before", f"{order} confidential", "after")]
    wait_for_requests(server, 4)
    held.release()
    before, broken, after = map(reply, waiting)
    assert (before.json, after.json) == ({"translatedText": "BEFORE"}, {"translatedText": "AFTER"})
    assert broken.status == 500
    assert "A request failed" in server.log.read_text()
    assert "confidential" not in server.log.read_text() + broken.json["error"]


@pytest.mark.parametrize("workers_too", [False, True], ids=["alone", "as systemd does"])
def test_sigterm_finishes_what_is_in_flight(scripted, workers_too):
    server = scripted(queue=100)
    held, queued, workers = Held(server), server.begin("queued"), server.workers()
    wait_for_requests(server, 2)
    for process in [server.process, *(workers if workers_too else [])]:
        os.kill(process.pid, signal.SIGTERM)
    wait_for(lambda: all(each.status != "LISTEN" for each in psutil.Process(server.process.pid).net_connections()))
    held.release()
    assert reply(queued).json == {"translatedText": "QUEUED"}
    assert server.process.wait(60) == 0
    assert not any(worker.is_running() for worker in workers)


def test_a_full_queue_says_when_to_come_back_and_leaves_the_other_lane_open(scripted):
    server = scripted(**SMALL)
    held, waiting = Held(server), [server.begin("a"), server.begin("b")]
    wait_for_requests(server, 3)
    refused = server.translate("one too many")
    assert refused.error == (429, "Slowdown: too many requests are waiting")
    assert refused.headers["Retry-After"] == "1"
    assert server.translate(LONG).status == server.ask("/health").status == 200
    held.release()
    assert [reply(one).status for one in waiting] == [200, 200]
    assert server.translate("now").status == 200


def test_long_requests_are_limited_in_bytes_too(scripted):
    server, text = scripted(**SMALL | {"queue": 99}), "\n".join(["x" * 999] * 100)
    held, waiting = Held(server, f"\n{text}"), [server.begin(text) for _ in range(7)]
    wait_for(lambda: server.metric("nmt_held_bytes") > 8 * len(text))
    assert server.translate(text).error == (429, "Slowdown: too much text is waiting")
    assert server.translate("short").status == 200
    held.release()
    assert [reply(one).status for one in waiting] == [200] * 7
    assert server.metric("nmt_held_bytes") == 0


def test_oversized_requests_are_refused(scripted):
    server, too_large = scripted(**SMALL), (413, "Invalid request: it is over the limit of 0.1 MB")
    assert server.ask("/translate", b"", {"Content-Length": str(1000 * MB)}).error == too_large  # before any is sent
    assert server.ask("/translate", (b"x" * 50_000 for _ in range(3))).error == too_large  # in chunks
    assert server.upload("big.txt", b"x" * 200_000).error == too_large
    for q in (["a"] * 301, "a\n" * 300, ["a\r" * 150] * 2):
        assert server.translate(q).error == (413, "Invalid request: it is over the limit of 300 lines")
    assert server.translate(["a"] * 300).status == 200


def test_headers_without_end_are_cut_off(scripted):
    with pytest.raises(ConnectionError):
        scripted().ask("/health", headers={"X-Filler": "x" * 32 * MB})


def test_a_body_that_never_arrives_gives_its_place_back(scripted):
    server = scripted(seconds=0.1)
    assert server.ask("/translate", b"x" * 3000, {"Content-Length": "4000"}).status == 408
    assert server.metric("nmt_held_bytes") == server.metric('nmt_requests_in_progress{lane="long"}') == 0
