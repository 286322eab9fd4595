"""Connected components, checked against a plain closure."""

from hypothesis import given
from hypothesis import strategies as st

from casewright.core.components import components, linked_to

words = st.text("abcdefgh", max_size=3)


def test_groups_are_in_the_order_of_their_first_items():
    groups = components(["ab", "x", "", "cd", "bc", ""], set)
    assert groups == [["ab", "cd", "bc"], ["x"], [""], [""]]


@given(words, st.lists(words, max_size=8))
def test_linked_items_are_the_closure_and_those_without_keys(start, items):
    reached = set(start)
    for _ in items:
        reached = reached.union(*(item for item in items if reached & set(item)))
    assert linked_to(start, items, set) == [i for i in items if reached.issuperset(i)]


@given(st.lists(words.filter(bool), max_size=8))
def test_a_component_is_all_that_is_linked_to_its_first_item(items):
    groups = components(items, set)
    assert sorted(item for group in groups for item in group) == sorted(items)
    assert all(group == linked_to(group[0], items, set) for group in groups)
