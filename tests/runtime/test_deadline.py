"""What a deadline records of the searches that it bounds."""

from casewright.runtime.deadline import Deadline


def test_a_solver_that_gives_up_was_cut_short_only_if_its_time_was_up():
    whole = Deadline(3600)
    whole.share(0.5).record_no_answer()
    assert not whole.cut_short
    Deadline(0.001, within=whole).record_no_answer()
    assert whole.cut_short
