from passerby_hub.matching.agenda import SPARE_LOOKS, Agenda


def test_a_hub_that_is_behind_takes_the_urgent_looks_and_keeps_the_others_for_later():
    agenda = Agenda()
    assert agenda.spare(SPARE_LOOKS)
    agenda.soon(1)
    agenda.now(2)
    agenda.advance(5, behind=True)
    assert list(agenda.take()) == [2]
    agenda.advance(6)
    assert list(agenda.take()) == [1] and not agenda
