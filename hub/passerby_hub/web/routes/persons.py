"""A person's journey; marking them as staff; forgetting them."""

from fastapi import APIRouter
from pydantic import BaseModel

from passerby_hub.store.queries.persons import StoredPerson, load_person, mark_staff
from passerby_hub.web.context import Given, Id, Limit, found

router = APIRouter(prefix="/api/persons", tags=["persons"])


class Staff(BaseModel, strict=True, extra="forbid"):
    staff: bool


class Erasure(BaseModel):
    unreached: list[str]  # copies that the hub could not erase


@router.get("/{person}")
def journey(context: Given, person: Id, limit: Limit = 100) -> StoredPerson:
    """A person with their latest `limit` tracks."""
    with context.reading() as db:
        return found(load_person(db, person, limit), f"person {person}")


@router.put("/{person}/staff", status_code=204)
def staff(context: Given, person: Id, mark: Staff) -> None:
    """Staff can be left out of the site's figures."""
    journey(context, person, 1)
    context.host.call(lambda hub, _: mark_staff(hub.db, person, mark.staff))


@router.delete("/{person}")
def forget(context: Given, person: Id) -> Erasure:
    """Erases a person for good, and publishes `forgotten`."""
    journey(context, person, 1)
    return Erasure(unreached=list(context.host.forget(person)))
