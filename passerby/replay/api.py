"""`passerby.replay`."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path

from passerby.paths import PathLike, as_path
from passerby.replay.annotating import annotate
from passerby.replay.dispatch import watch_parts
from passerby.replay.earlier import EarlierReplay
from passerby.replay.folder import VIDEO, check_folder, workspace
from passerby.replay.matching import match
from passerby.replay.outputs import write_outputs
from passerby.replay.parts import Part, Setup, cut_into_parts
from passerby.replay.progress import Progress
from passerby.replay.result import Replay
from passerby.replay.settings import model_for, rules_for, setups_for
from passerby.replay.timeline.building import build_timeline
from passerby.replay.timeline.cameras import Arrangement
from passerby.replay.watched import Watched
from passerby.replay.worker_pool import one_thread, run_tasks
from passerby_hub.hub import Hub
from passerby_hub.store.backup import copy_database
from passerby_hub.store.database import DATABASE_NAME
from passerby_hub.store.shapes import configure
from passerby_shared.config.settings import MODEL_NAME
from passerby_shared.config.site_file import load_site
from passerby_shared.cores import usable_cores
from passerby_shared.errors import PasserbyError


def replay(
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    overwrite: bool = False,
    add: bool = False,
    video: bool = False,
    layout: Arrangement = "auto",
    pattern: str | None = None,
    timezone: str | tzinfo | None = None,
    starts: Mapping[str, datetime] | None = None,
    offsets: Mapping[str, float] | None = None,
    fps: float | None = None,
    site: PathLike | None = None,
    model: PathLike | None = None,
    least_probability: float | None = None,
    detector: PathLike | None = None,
    embedder: PathLike | None = None,
    providers: Sequence[str] = (),
    hardware: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Replay:
    """Follows people through video files, or folders of them, and writes the results to `out`.

    The arguments are those of `passerby replay`; `starts` and `offsets` go by camera. An
    interrupted call resumes when it is made again. Raises PasserbyError for a mistake in the input.

    Example:
        result = passerby.replay("footage", "result", timezone="Europe/Berlin")
        print(result.visitors.estimate, result.journeys)
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    out, progress = as_path(out), progress or Progress()
    if workers is not None and workers < 1:
        raise PasserbyError("there must be at least 1 worker")
    if add and overwrite:
        raise PasserbyError("--add keeps the earlier results and --overwrite does not: choose one")
    earlier = EarlierReplay(out) if add else None
    video = video or bool(earlier and earlier.manifest.video)
    check_folder(out, overwrite or add, video)
    settings = load_site(as_path(site))
    timeline = build_timeline(
        list(map(as_path, paths)),
        layout=layout,
        pattern=pattern,
        timezone=timezone or (earlier and earlier.manifest.zone) or settings.timezone,
        starts=starts,
        offsets=offsets,
        fps=fps,
    )
    cameras = sorted({*timeline.cameras, *(earlier.manifest.cameras if earlier else ())})
    rules = rules_for(settings, cameras, least_probability)
    chosen = Setup((), as_path(detector), as_path(embedder), tuple(providers), hardware)
    setups = setups_for(settings, timeline.cameras, chosen)
    model_path = as_path(model) or (settings.model_path if site else None)
    if earlier:
        timeline, model_path = earlier.new_in(timeline), model_path or earlier.model
        setups = {name: earlier.masked(name, setup) for name, setup in setups.items()}
    setup = next(iter(setups.values()))
    # A Ray cluster may have providers that this machine lacks.
    fitted = model_for(model_path, replace(setup, providers=()) if ray else setup)
    parts = cut_into_parts(timeline, setups)
    parts = list(map(earlier.renamed, parts)) if earlier else parts
    progress.planned(timeline)
    cores = workers or usable_cores()
    with workspace(out, overwrite or add, video) as (work, results), one_thread():
        watched = _watch_all(parts, work, cores, ray, progress)
        if earlier:
            copy_database(out / DATABASE_NAME, results / DATABASE_NAME)
        with closing(Hub(results / DATABASE_NAME, fitted, rules, durable=False)) as hub:
            if site or not earlier:
                configure(hub.db, settings, timeline.cameras)
            match(hub, watched, progress)
            result = write_outputs(results, hub.db, timeline, watched, video, out if add else None)
        if model_path:
            shutil.copyfile(model_path, results / MODEL_NAME)
        if video:
            (results / VIDEO).mkdir()
            progress.begin("Drawing video", result.seconds)
            tasks = [partial(annotate, results.absolute(), camera, hardware) for camera in cameras]
            run_tasks(tasks, cores, progress.advance)
    return replace(result, out=out)


def _watch_all(
    parts: Sequence[Part], work: Path, cores: int, ray: str | None, progress: Progress
) -> list[tuple[Part, Watched]]:
    """Raises if nothing of some camera can be read."""
    watched = watch_parts(parts, work, cores, ray, progress)
    seen = {part.camera for part, result in watched if result.sources}
    if unread := [result for part, result in watched if part.camera not in seen]:
        for result in unread:
            shutil.rmtree(result.folder)
        raise PasserbyError(unread[0].unreadable[0])
    return watched
