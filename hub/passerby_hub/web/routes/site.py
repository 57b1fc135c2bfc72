"""The site in figures."""

import time
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from passerby_hub.analytics.periods import Step
from passerby_hub.analytics.visitors import Visitors
from passerby_hub.store.queries import places, presence, site
from passerby_hub.store.queries.report import Report, read_report
from passerby_hub.store.visitors import count_visitors
from passerby_hub.web.context import ContextDep
from passerby_hub.web.ranges import RangeDep, StaffDep

router = APIRouter(prefix="/api", tags=["site"])
Place = Annotated[
    list[str],
    Query(
        min_length=1, max_length=3, description="Camera; camera, zone; or camera, line, in or out"
    ),
]


class VisitorFigures(BaseModel):
    total: Visitors
    periods: list[site.Period]


@router.get("/report")
def report(context: ContextDep, asked: RangeDep, step: Step = "hour") -> Report:
    """Visitors, crossings of lines and stays in zones. Reaches back beyond the stored tracks."""
    with context.reading() as db:
        return read_report(db, asked, step)


@router.get("/now")
def now(context: ContextDep, staff: StaffDep) -> presence.Now:
    """How many are inside the site, and who is in each zone."""
    working = {camera.name for camera in context.host.cameras() if camera.up}
    with context.reading() as db:
        return presence.read_now(db, time.time(), working, staff)


@router.get("/occupancy")
def occupancy(context: ContextDep, asked: RangeDep) -> presence.Occupancy:
    """How many were inside the site, through a range of up to two days."""
    with context.reading() as db:
        return presence.read_occupancy(db, asked)


@router.get("/dwell")
def dwell(context: ContextDep, asked: RangeDep) -> list[places.ZoneDwell]:
    """How long stays in each zone lasted."""
    with context.reading() as db:
        return places.measure_dwells(db, asked)


@router.get("/transit")
def transit(
    context: ContextDep, asked: RangeDep, origin: Place, destination: Place
) -> places.Transit:
    """The time from leaving one place to next reaching another, whatever lies between."""
    with context.reading() as db:
        return places.measure_transit(db, asked, origin, destination)


@router.get("/visitors")
def visitors(context: ContextDep, asked: RangeDep, step: Step = "hour") -> VisitorFigures:
    """How many different people arrived, with an interval: in all, and by hour or day."""
    with context.reading() as db:
        total = count_visitors(db, asked.since, asked.until, asked.staff)
        return VisitorFigures(total=total, periods=site.visitor_periods(db, asked, step))


@router.get("/traffic")
def traffic(context: ContextDep, asked: RangeDep) -> site.Traffic:
    """Direct flows between cameras with their transit times, and dwell times in cameras."""
    with context.reading() as db:
        return site.measure_traffic(db, asked)
