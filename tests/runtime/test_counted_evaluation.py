from casewright.core.expressions import Binder, Binding, Bound, Compare, Const, Var
from casewright.core.values import SetValue
from casewright.runtime.counted_evaluation import try_evaluate_counted
from casewright.runtime.deadline import Deadline


def test_a_quantifier_costs_work_in_proportion_to_its_domain():
    fact = Binding("forall", (Binder("x", Var("s")),), Compare(">=", Bound("x"), Const(0)))

    def work(size):
        deadline = Deadline(10)
        assert try_evaluate_counted(fact, {"s": SetValue(range(size))}) is True
        return 10 - deadline.remaining

    assert 9 < work(1000) / work(100) < 11
