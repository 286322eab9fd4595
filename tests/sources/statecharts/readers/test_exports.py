"""Files in the styles that libraries and modelling tools write."""

import pytest

import casewright
from casewright.model.statecharts.diagrams import Fragment

from support import codes, write
from support.charts import explained, run_of

pytestmark = pytest.mark.usefixtures("folder")


def moments(file, events):
    return [(*now.states["m"], *now.outputs) for now in run_of([file], events)]


SISMIC = """@startuml
state "lift car" as liftcar {
  [*] --> running
  state "running" as running {
    [*] --> low
    running --> halted : stop / send('halted')
    state "low" as low {
      low : **entry** / n = (n - 3) % 2
      low --> high : up
      low --> low : 1:up [0 < n < 2] / n -= 1
    }
    state "high" as high {
      high : **ping** [active('running')] / send('stop')
    }
    state "H" as memory {
      memory --> low
    }
  }
  state "halted" as halted {
    halted --> memory : [after(5)]
  }
}
note top of liftcar
  n = 1
end note
@enduml"""


def test_sismic():
    file = write("m.puml", SISMIC.replace('"high" as', '"high"\xa0as'))
    found = moments(file, "up,ping,after(5s)")
    assert found == [("low",), ("high",), ("halted", "halted"), ("high",)]
    odd = run_of([write("m.puml", SISMIC.replace("n = 1", "n = 0"))], "up")
    assert [(*now.states["m"], now.variables["n"]) for now in odd] == [("low", 1), ("low", 1)]


def test_nothing_is_proved_where_the_order_of_sismics_regions_could_matter():
    region = 'state "{0}" as {0} {{\n{0} : **entry** / {1}\n}}'
    for second, verdict in (("k = 2", "holds"), ("n = 2", "unknown")):
        inside = f"{region.format('a', 'n = 1')}\n--\n{region.format('b', second)}"
        text = 'state "r" as r {\n[*] --> i\nstate "i" as i {\ni --> p : go\n}\n'
        file = write("m.puml", f'{text}state "p" as p {{\n{inside}\n}}\n}}')
        result = casewright.check(file, write("m.ctl", "var n : 0..3\nalways n < 3"))
        assert result.properties[0].verdict == verdict


TRANSITIONS = r"""---
State Machine
---
stateDiagram-v2
  direction LR
  classDef s_default fill:white,color:black

  state "off\n- exit:\n  + click\n  + hum" as off
  Class off s_active
  state "on" as on
  state on {
    state "lamp" as on_lamp
    --
    state "fan" as on_fan
  }
  state "gone" as gone
  gone --> [*]

  off --> on: press [plugged & !fused] | force
  off --> gone: press
  on --> on: poll [internal] | reset
  on --> off: press
  [*] --> off"""


def test_transitions():
    file = write("m.mmd", TRANSITIONS)
    on = ("lamp", "fan")
    assert moments(file, "plugged=true,press,poll")[-2:] == [(*on, "click", "hum"), on]
    assert moments(file, "press")[-1] == ("gone", "click", "hum")
    assert codes(casewright.check(file)) == []


STATEMACHINE = """stateDiagram-v2
    direction LR
    state "Idle" as idle
    idle : self_test / blink
    state "Wash" as wash {
        [*] --> fill
        state "Fill" as fill
        state "Full" as full
        state "H" as h
        fill --> full : Level reached
        full --> [*]
    }
    state "Broken" as broken
    [*] --> idle
    broken --> [*]
    idle --> h : Start [shut, not wet or cold]
    idle --> broken : Start
    wash --> idle : Done state wash
    wash --> idle : Self test Cancel
"""


def test_python_statemachine():
    file = write("m.mmd", STATEMACHINE.replace("Self test Cancel", "Self test"))
    found = moments(file, "Self test,shut=true,Start,Level reached,shut=false,Start")
    assert [found[n] for n in (1, 3, 4, 6)] == [
        ("Idle", "blink"),
        ("Fill",),
        ("Idle",),
        ("Broken",),
    ]
    assert codes(casewright.check(file)) == []
    last = explained(write("m.mmd", STATEMACHINE)).machines[0].transitions[-1]
    assert last.label.triggers[1:] == ("Cancel",)


def test_mermaid_that_a_person_wrote_keeps_its_overlap():
    assert "overlap" in codes(casewright.check(write("m.mmd", STATEMACHINE + "  idle : waits")))


def visual_paradigm(model, shapes=None):
    views = (
        f'<uml:DiagramElement subject="{id}" geometry="{at}"/>' for id, at in (shapes or {}).items()
    )
    return write(
        "p.xmi",
        f"""<xmi:XMI><xmi:Documentation exporter="Visual Paradigm"/><uml:Model>{model}</uml:Model>
        <uml:Diagram name="m" xmi:id="d"><uml:Diagram.element>{"".join(views)}
        </uml:Diagram.element></uml:Diagram></xmi:XMI>""",
    )


def member(metaclass, id, attributes="", inside="", tag="ownedMember"):
    return f'<{tag} xmi:type="uml:{metaclass}" xmi:id="{id}" {attributes}>{inside}</{tag}>'


def test_visual_paradigm_keeps_a_machine_as_loose_members():
    inner = member("State", "b", r'name="Pr\u00eat"', '<entry name="lamp()"/>')
    guard = '<guard><specification body="true"/></guard>'
    members = (
        member("Pseudostate", "i", 'kind="initial"'),
        member("State", "a", 'name="Off"'),
        member("State", "p", 'name="On"', member("Region", "r", inside=inner)),
        member("Transition", "t", 'source="i" target="a"'),
        member("Transition", "u", 'source="a" target="b" name="press"', guard),
    )
    file = visual_paradigm("".join(members), dict.fromkeys("iapb", "0,0,9,9"))
    assert moments(file, "press") == [("Off",), ("Prêt", "lamp()")]


def message(id, number, signature="Action"):
    extension = f'<xmi:Extension><number xmi:value="{number}"/></xmi:Extension>'
    inside = member(signature, f"{id}_type", 'name="Return"', tag="signature") + extension
    ends = (member("EventOccurrence", id + end, f'covered="{end}"', tag="fragment") for end in "AB")
    attributes = f'name="{id}" sendEvent="{id}A" receiveEvent="{id}B"'
    return member("Message", id, attributes, inside, tag="message") + "".join(ends)


def outline(operand):
    return [
        [(inner.guard, outline(inner)) for inner in step.operands]
        if isinstance(step, Fragment)
        else f"{step.sender}{step.receiver} {step.text} {step.sort[0]}"
        for step in operand.steps
    ]


def test_visual_paradigm_orders_and_nests_messages_by_where_they_are_drawn():
    lifelines = "".join(member("Lifeline", id, f'name="{id}"', tag="lifeline") for id in "AB")
    messages = message("no", "1.10") + message("yes", "1.2", "ReplyAction") + message("ask", "1")
    operands = (member("InteractionOperand", id, inside=f'<guard name="{id}"/>') for id in "yx")
    frame = member(
        "CombinedFragment", "f", 'interactionOperator="alt"', "".join(operands), "fragment"
    )
    shapes = {"ask": "9,10;80,10;", "yes": "80,40;9,40;", "no": "9,70;80,70;"}
    shapes |= {"f": "0,20,99,70", "x": "0,30,99,30", "y": "0,60,99,30"}

    def file(steps, shapes):
        return visual_paradigm(member("Interaction", "s", inside=lifelines + steps), shapes)

    [drawn] = explained(file(messages + frame, shapes)).interactions
    assert outline(drawn.body) == ["AB ask s", [("x", ["AB yes r"]), ("y", ["AB no s"])]]
    [numbered] = explained(file(messages, {})).interactions
    assert outline(numbered.body) == ["AB ask s", "AB yes r", "AB no s"]
    assert codes(casewright.explain(file(messages + frame, {}))) == ["unsupported"]
