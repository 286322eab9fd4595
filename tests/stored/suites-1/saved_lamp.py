"""Test sequences that meet mcdc, written by casewright 0.1.0.

They drive an adapter that has three functions:

    reset(inputs)        start afresh with these inputs, and run until stable
    send(event, inputs)  set the inputs, send the event unless it is None, and run until stable
    observe()            a dict of "states" by machine, "variables", and the last step's "outputs"

Whatever observe() leaves out is not compared.
"""

import pytest

import code_under_test as implementation

NAMES = {"states": ["Lamp"], "variables": ["charge"]}

# A step has its event, its inputs, the expected outcome, and then any others that are allowed.
SEQUENCES = {
    "Lamp-1": [
        (
            None,
            {"charge": 0},
            {"states": {"Lamp": ["Off"]}, "variables": {}, "outputs": []},
        ),
        (
            "press",
            {"charge": 11},
            {"states": {"Lamp": ["Dim"]}, "variables": {}, "outputs": ["shine()"]},
        ),
        (
            "hold",
            {"charge": 0},
            {"states": {"Lamp": ["Bright"]}, "variables": {}, "outputs": []},
        ),
        (
            "hold",
            {"charge": 0},
            {"states": {"Lamp": ["Dim"]}, "variables": {}, "outputs": []},
        ),
        (
            "press",
            {"charge": 0},
            {"states": {"Lamp": ["Off"]}, "variables": {}, "outputs": ["fade()"]},
        ),
        (
            "press",
            {"charge": 10},
            {"states": {"Lamp": ["Off"]}, "variables": {}, "outputs": []},
        ),
    ],
}


@pytest.fixture
def adapter():
    return implementation.Lamp()


def flat(outcome):
    """Each thing that was observed, under a name of its own."""
    unknown = set(outcome) - {*NAMES, "outputs"}
    for kind, names in NAMES.items():
        unknown |= set(outcome.get(kind, ())) - set(names)
    assert not unknown, f"observe() has names that the model does not: {sorted(unknown)}"
    found = {}
    for machine, states in outcome.get("states", {}).items():
        found[f"state of {machine}"] = sorted([states] if isinstance(states, str) else states)
    for name, value in outcome.get("variables", {}).items():
        found[f"value of {name}"] = pytest.approx(value) if isinstance(value, float) else value
    if "outputs" in outcome:
        found["outputs"] = list(outcome["outputs"])
    return found


@pytest.mark.parametrize("name", SEQUENCES)
def test_sequence(name, adapter):
    for number, (event, inputs, *outcomes) in enumerate(SEQUENCES[name]):
        if number:
            adapter.send(event, dict(inputs))
        else:
            adapter.reset(dict(inputs))
        seen, allowed = flat(adapter.observe()), [flat(each) for each in outcomes]
        seen = {key: value for key, value in seen.items() if key in allowed[0]}
        assert seen, f"observe() gives none of: {', '.join(allowed[0])}"
        expected, *others = [{key: each[key] for key in seen} for each in allowed]
        step = f"step {number} ({event or ('no event' if number else 'start')})"
        if seen not in others:
            assert seen == expected, step
        elif in_any_order(seen) != in_any_order(expected):
            pytest.skip(f"{step} had another allowed outcome, so the rest does not apply")


def in_any_order(seen):
    return {**seen, "outputs": sorted(seen.get("outputs", []))}
