"""The hub's state as Prometheus metrics, read when scraped so that it costs nothing between."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from passerby_hub.host import Host
from passerby_hub.outputs.follower import Follower
from passerby_hub.store.expiry import used_and_free
from passerby_hub.store.log import span
from passerby_hub.store.persons import gallery_size
from passerby_hub.store.visitors import people_in_view

Family = type[CounterMetricFamily] | type[GaugeMetricFamily]
CAMERA_METRICS: dict[str, tuple[Family, str]] = {
    "up": (GaugeMetricFamily, "1 while pictures arrive"),
    "frames_per_second": (GaugeMetricFamily, "Frames that arrive"),
    "spool_bytes": (GaugeMetricFamily, "Waiting at the worker"),
    "dropped_frames": (CounterMetricFamily, "Frames that the worker could not keep up with"),
    "lost_messages": (CounterMetricFamily, "Messages forced out of the spool, or damaged in it"),
}


@dataclass(frozen=True)
class HubCollector(Collector):
    db: sqlite3.Connection
    host: Host
    outputs: Sequence[Follower]

    def collect(self) -> Iterator[Metric]:
        seq, cameras, people = span(self.db)[1], self.host.cameras(), people_in_view(self.db)
        size, gallery = sum(used_and_free(self.db)), gallery_size(self.db)
        yield CounterMetricFamily("passerby_events", "Events published", seq)
        for name, total in self.host.counters().items():
            yield CounterMetricFamily(
                f"passerby_{name}", name.replace("_", " ").capitalize(), total
            )
        yield GaugeMetricFamily("passerby_gallery_persons", "Persons who can be matched", gallery)
        yield GaugeMetricFamily("passerby_database_bytes", "Size of the database", size)
        for field, (family, meaning) in CAMERA_METRICS.items():
            values = ((camera.name, getattr(camera, field) or 0) for camera in cameras)
            yield _labelled(family, f"camera_{field}", meaning, values)
        values = ((camera.name, people.get(camera.name, 0)) for camera in cameras)
        yield _labelled(GaugeMetricFamily, "camera_people", "People in view", values)
        values = ((output.name, output.behind(seq)) for output in self.outputs)
        yield _labelled(GaugeMetricFamily, "output_behind_events", "Not yet delivered", values)
        values = ((output.name, output.missed) for output in self.outputs)
        yield _labelled(CounterMetricFamily, "output_missed_events", "Expired undelivered", values)


def _labelled(
    family: Family, name: str, meaning: str, values: Iterable[tuple[str, float]]
) -> Metric:
    """The first word of its name is its label."""
    metric = family(f"passerby_{name}", meaning, labels=[name.partition("_")[0]])
    for label, value in values:
        metric.add_metric([label], value)
    return metric
