"""A person's journey; marking them as staff; forgetting them."""

import sqlite3
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel

from passerby_hub.store.answers import current_person
from passerby_hub.store.queries.persons import StoredPerson, load_person, mark_staff
from passerby_hub.web.context import MAX_ID, Context, ContextDep, Id, Limit, found

router = APIRouter(prefix="/api/persons", tags=["persons"])


class Staff(BaseModel, strict=True, extra="forbid"):
    staff: bool


class Erasure(BaseModel):
    unreached: list[str]  # copies that the hub could not erase


def current_number(db: sqlite3.Connection, person: int) -> int:
    return found(current_person(db, person), f"person {person}")


@router.get("/{person}")
def journey(
    context: ContextDep,
    person: Id,
    skip: Annotated[int, Query(ge=0, le=MAX_ID, description="Of the latest tracks")] = 0,
    limit: Limit = 100,
) -> StoredPerson:
    """A person with their latest tracks. A number that was merged gives the person it joined."""
    with context.reading() as db:
        return load_person(db, current_number(db, person), skip, limit)


@router.put("/{person}/staff", status_code=204)
def staff(context: ContextDep, person: Id, mark: Staff) -> None:
    """Staff can be left out of the site's figures."""
    _check_unmerged(context, person)
    with context.editing():
        context.host.call(lambda hub, _: mark_staff(hub.db, person, mark.staff))


@router.delete("/{person}")
def forget(context: ContextDep, person: Id) -> Erasure:
    """Erases a person for good, and publishes `forgotten`."""
    _check_unmerged(context, person)
    with context.editing():
        return Erasure(unreached=list(context.host.forget(person)))


def _check_unmerged(context: Context, person: int) -> None:
    """Whoever acts on an old number has not seen all whom it would now affect."""
    with context.reading() as db:
        if (number := current_number(db, person)) != person:
            raise HTTPException(409, f"person {person} has been joined to person {number}")
