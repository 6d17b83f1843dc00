"""What Prometheus is told. No label comes from a request, so their number is fixed and they hold no text."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from nmt.server.gate import Room
from nmt.server.lanes import Lane

BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)  # seconds


class Metrics(Collector):
    def __init__(self, lanes: dict[str, Lane], room: Room) -> None:
        self._lanes, self._room, self._registry = lanes, room, CollectorRegistry()
        self._seconds = Histogram(
            "nmt_request_seconds", "Time to answer.", ["path", "status"], registry=self._registry, buckets=BUCKETS
        )
        ProcessCollector(registry=self._registry)
        self._registry.register(self)

    def observe(self, path: str, status: int, seconds: float) -> None:
        self._seconds.labels(path, status).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        waiting = GaugeMetricFamily("nmt_requests_in_progress", "Accepted and not yet answered.", labels=["lane"])
        batches = CounterMetricFamily("nmt_batches", "Calls of a worker.", labels=["lane"])
        items = CounterMetricFamily("nmt_batch_items", "Lines, segments and files in those.", labels=["lane"])
        kills = CounterMetricFamily("nmt_workers_killed", "Workers that had to be replaced.", labels=["lane"])
        for name, lane in self._lanes.items():
            waiting.add_metric([name], self._room.requests[name])
            batches.add_metric([name], lane.batches)
            items.add_metric([name], lane.items)
            kills.add_metric([name], lane.kills)
        yield from (waiting, batches, items, kills)
        yield GaugeMetricFamily("nmt_held_bytes", "The size of the long requests in progress.", self._room.bytes)
