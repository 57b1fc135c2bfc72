from passerby_hub.matching.changes import Changes
from passerby_hub.matching.records import Person
from passerby_hub.matching.scheduler import Scheduler

PERSONS = [Person(id, []) for id in range(40)]


def test_a_hub_that_is_behind_runs_the_urgent_queries_and_keeps_the_others_however_long():
    scheduler = Scheduler(10, Changes())
    for person in PERSONS[1:]:
        scheduler.soon(person)
    assert len(scheduler.take_queries()) == 10
    scheduler.now(PERSONS[0])
    scheduler.advance(5000, live=True, behind=True)
    assert list(scheduler.take_queries()) == [0]
    taken = []
    for second in range(1, 4):
        scheduler.advance(5000 + second, live=True)
        taken += scheduler.take_queries()
    assert taken == list(range(11, 40)) and not scheduler


def test_a_replay_has_no_budget():
    scheduler = Scheduler(10, Changes())
    for person in PERSONS:
        scheduler.soon(person)
    scheduler.advance(0)
    assert len(scheduler.take_queries()) == len(PERSONS)
