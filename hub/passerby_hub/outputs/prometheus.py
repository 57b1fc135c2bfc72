"""The hub's state as Prometheus metrics, read when scraped so that it costs nothing between."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from passerby_hub.analytics.visitors import people_in_view
from passerby_hub.host import Host
from passerby_hub.outputs.follower import Follower
from passerby_hub.store.log import span

CAMERA_GAUGES = {
    "up": "1 while pictures arrive",
    "frames_per_second": "Frames that arrive",
    "dropped_frames": "Frames that the worker could not keep up with",
    "lost_messages": "Messages forced out of a full spool",
    "spool_bytes": "Waiting at the worker",
}


@dataclass(frozen=True)
class HubCollector(Collector):
    db: sqlite3.Connection
    host: Host
    outputs: Sequence[Follower]

    def collect(self) -> Iterator[Metric]:
        seq, cameras, people = span(self.db)[1], self.host.cameras(), people_in_view(self.db)
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        [(size,)] = self.db.execute(query)
        [(gallery,)] = self.db.execute("SELECT count(*) FROM persons WHERE in_gallery")
        yield CounterMetricFamily("passerby_events", "Events published", seq)
        for name, total in self.host.counters().items():
            yield CounterMetricFamily(
                f"passerby_{name}", name.replace("_", " ").capitalize(), total
            )
        yield GaugeMetricFamily("passerby_gallery_persons", "Persons who can be matched", gallery)
        yield GaugeMetricFamily("passerby_database_bytes", "Size of the database", size)
        for field, meaning in CAMERA_GAUGES.items():
            values = ((camera.name, getattr(camera, field) or 0) for camera in cameras)
            yield _gauge(f"camera_{field}", meaning, values)
        yield _gauge(
            "camera_people", "People in view", ((c.name, people.get(c.name, 0)) for c in cameras)
        )
        yield _gauge(
            "output_behind_events",
            "Events not yet delivered",
            ((output.name, output.behind(seq)) for output in self.outputs),
        )
        yield _gauge(
            "output_missed_events",
            "Events that expired undelivered since the hub started",
            ((output.name, output.missed) for output in self.outputs),
        )


def _gauge(name: str, meaning: str, values: Iterable[tuple[str, float]]) -> Metric:
    """The first word of its name is its label."""
    gauge = GaugeMetricFamily(f"passerby_{name}", meaning, labels=[name.partition("_")[0]])
    for label, value in values:
        gauge.add_metric([label], value)
    return gauge
