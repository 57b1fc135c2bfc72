from passerby_hub.matching.scheduler import SPARE_LOOKS, Scheduler


def test_a_hub_that_is_behind_takes_the_urgent_looks_and_keeps_the_others_for_later():
    scheduler = Scheduler()
    assert scheduler.spare(SPARE_LOOKS)
    scheduler.soon(1)
    scheduler.now(2)
    scheduler.advance(5, behind=True)
    assert list(scheduler.take()) == [2]
    scheduler.advance(6)
    assert list(scheduler.take()) == [1] and not scheduler
