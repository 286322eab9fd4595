"""Random SCXML documents, and appendix D of the recommendation, procedure by procedure."""

import copy
import itertools
import re
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

STATES = ("state", "parallel", "final")
EVENTS = ("a", "a.x", "a.y", "b", "c", "unheard")
"""What the environment sends. The documents themselves raise `r` and `r.s`, and send `q`."""
DELAYED = ("t", "u")
"""What the documents send with a delay, of whole seconds."""


class Diverges(Exception):
    pass


class Tie(Exception):
    """Different delayed events are due at once, and the recommendation gives them no order."""


class Processor:
    """Runs a document whose expressions are Python too, once their signs are replaced."""

    def __init__(self, text):
        self.root = ElementTree.fromstring(text)
        self.order = {element: index for index, element in enumerate(self.root.iter())}
        self.parent = {child: element for element in self.order for child in element}
        self.by_id = {e.get("id"): e for e in self.order if e.tag in (*STATES, "history")}
        self.configuration, self.history, self.event = set(), {}, None
        self.internal, self.external, self.logs, self.running = [], [], [], True
        self.visited, self.delayed = set(), []
        self.data = {data.get("id"): int(data.get("expr")) for data in self.root.iter("data")}
        for element in [e for e in self.order if self.is_compound(e)]:
            if element.find("initial") is None:
                target = element.get("initial") or self.children(element)[0].get("id")
                initial = ElementTree.SubElement(element, "initial")
                ElementTree.SubElement(initial, "transition", target=target)
        self.enter_states([self.root.find("initial/transition")])
        self.main_event_loop()

    def send(self, event):
        self.logs = []
        self.external.append(event)
        self.main_event_loop()

    def wait(self, seconds):
        """Lets time pass, and takes the delayed events that become due."""
        logs = []
        for second in range(seconds + 1):
            self.delayed = [(left - bool(second), *rest) for left, *rest in self.delayed]
            while due := {pending for pending in self.delayed if not pending[0]}:
                if len(due) > 1:
                    raise Tie
                self.take(*due)
                logs += self.logs
        self.logs = logs

    def take(self, pending):
        self.delayed.remove(pending)
        self.send(pending[1])

    def successors(self, events):
        """Copies that have taken an outside event or one that is due, or waited for a second."""
        due = {pending for pending in self.delayed if not pending[0]}
        for change in (*events, *due, *[1] * (not due)):
            other = self.copy()
            if change == 1:
                other.delayed = [(left - 1, *rest) for left, *rest in self.delayed]
            else:
                (other.take if change in due else other.send)(change)
            yield other

    def copy(self):
        other = copy.copy(self)
        other.configuration, other.history = {*self.configuration}, {**self.history}
        other.data, other.internal, other.external = {**self.data}, [], []
        other.delayed = [*self.delayed]
        return other

    @property
    def atomic_ids(self):
        return {state.get("id") for state in self.configuration if not self.children(state)}

    def main_event_loop(self):
        for _ in range(40):
            if not self.running:
                return
            enabled = self.select_transitions(None)
            if not enabled:
                if not (self.internal or self.external):
                    return
                self.event = (self.internal or self.external).pop(0)
                enabled = self.select_transitions(self.event)
            self.exit_states(enabled)
            for transition in enabled:
                self.execute(transition)
            self.enter_states(enabled)
        raise Diverges

    def select_transitions(self, event):
        def matches(transition):
            if event is None or transition.get("event") is None:
                return event is None and transition.get("event") is None
            tokens = [
                [t for t in d.split(".") if t != "*"] for d in transition.get("event").split()
            ]
            return any(event.split(".")[: len(wanted)] == wanted for wanted in tokens)

        enabled = []
        for state in sorted(self.configuration, key=self.order.get):
            if self.children(state):
                continue
            for t in (t for s in (state, *self.ancestors(state)) for t in s.findall("transition")):
                if matches(t) and self.value(t.get("cond", "1")):
                    enabled += [t] * (t not in enabled)
                    break
        return self.remove_conflicting_transitions(enabled)

    def remove_conflicting_transitions(self, enabled):
        filtered = []
        for t1 in enabled:
            to_remove = []
            for t2 in filtered:
                if self.exit_set([t1]) & self.exit_set([t2]):
                    if not self.is_descendant(self.parent[t1], self.parent[t2]):
                        break
                    to_remove.append(t2)
            else:
                filtered = [*(t for t in filtered if t not in to_remove), t1]
        return filtered

    def exit_set(self, transitions):
        domains = [self.domain(t) for t in transitions if t.get("target")]
        return {s for s in self.configuration for d in domains if self.is_descendant(s, d)}

    def exit_states(self, transitions):
        to_exit = sorted(self.exit_set(transitions), key=self.order.get, reverse=True)
        for state in to_exit:
            for history in state.findall("history"):
                inside = [s for s in self.configuration if self.is_descendant(s, state)]
                if history.get("type") == "deep":
                    self.history[history] = [s for s in inside if not self.children(s)]
                else:
                    self.history[history] = [s for s in inside if self.parent[s] is state]
        for state in to_exit:
            for block in state.findall("onexit"):
                self.execute(block)
            self.configuration.remove(state)

    def enter_states(self, transitions):
        self.to_enter, self.by_default, self.history_content = set(), set(), {}
        for transition in transitions:
            for state in self.targets(transition):
                self.add_descendants(state)
            for state in self.effective_targets(transition):
                self.add_ancestors(state, self.domain(transition))
        for state in sorted(self.to_enter, key=self.order.get):
            self.configuration.add(state)
            self.visited.add(state.get("id"))
            for block in state.findall("onentry"):
                self.execute(block)
            if state in self.by_default:
                self.execute(state.find("initial/transition"))
            if state in self.history_content:
                self.execute(self.history_content[state])
            if state.tag == "final":
                self.enter_final(state)

    def enter_final(self, state):
        if (parent := self.parent[state]) is self.root:
            self.running = False
            for block in state.findall("onexit"):
                self.execute(block)
            self.delayed = []
            return
        self.internal.append(f"done.state.{parent.get('id')}")
        if (outer := self.parent[parent]).tag == "parallel" and self.is_in_final_state(outer):
            self.internal.append(f"done.state.{outer.get('id')}")

    def add_descendants(self, state):
        if state.tag == "history":
            outer, inner = self.parent[state], self.history.get(state)
            if not inner:
                self.history_content[outer] = state.find("transition")
                inner = self.targets(state.find("transition"))
        else:
            self.to_enter.add(state)
            outer, inner = state, []
            if self.is_compound(state):
                self.by_default.add(state)
                inner = self.targets(state.find("initial/transition"))
            self.fill_parallel(state)
        for target in inner:
            self.add_descendants(target)
        for target in inner:
            self.add_ancestors(target, outer)

    def add_ancestors(self, state, last):
        for ancestor in itertools.takewhile(lambda a: a is not last, self.ancestors(state)):
            self.to_enter.add(ancestor)
            self.fill_parallel(ancestor)

    def fill_parallel(self, state):
        for child in self.children(state) if state.tag == "parallel" else ():
            if not any(self.is_descendant(other, child) for other in self.to_enter):
                self.add_descendants(child)

    def is_in_final_state(self, state):
        if state.tag == "parallel":
            return all(map(self.is_in_final_state, self.children(state)))
        return any(s.tag == "final" and s in self.configuration for s in self.children(state))

    def domain(self, transition):
        source, targets = self.parent.get(transition), self.effective_targets(transition)
        if source is None or source.tag == "initial":
            return self.root
        own = [source] if transition.get("type") == "internal" else []
        for candidate in filter(self.is_compound, [*own, *self.ancestors(source)]):
            if all(self.is_descendant(target, candidate) for target in targets):
                return candidate
        raise AssertionError

    def effective_targets(self, transition):
        found = []
        for state in self.targets(transition):
            if state.tag == "history":
                found += self.history.get(state) or self.effective_targets(state.find("transition"))
            else:
                found.append(state)
        return found

    def targets(self, transition):
        return [self.by_id[id] for id in transition.get("target", "").split()]

    def children(self, state):
        return [child for child in state if child.tag in STATES]

    def is_compound(self, state):
        return state.tag in ("state", "scxml") and bool(self.children(state))

    def ancestors(self, state):
        return (
            [self.parent[state], *self.ancestors(self.parent[state])]
            if state in self.parent
            else []
        )

    def is_descendant(self, state, ancestor):
        return ancestor in self.ancestors(state)

    def value(self, text):
        code = re.sub(
            r"!(?!=)", " not ", text.replace("&&", " and ").replace("_event.name", "name")
        )
        names = {"In": lambda id: self.by_id[id] in self.configuration, "name": self.event}
        return eval(code.strip(), {**names, **self.data})

    def execute(self, block):
        try:
            self.perform(block)
        except SyntaxError:
            self.internal.append("error.execution")

    def perform(self, elements):
        for element in elements:
            if element.tag == "log":
                self.logs.append(f"log({element.get('label')})")
            elif element.tag == "assign":
                self.data[element.get("location")] = self.value(element.get("expr"))
            elif delay := element.get("delay"):
                self.delayed.append((int(delay[:-1]), element.get("event"), element.get("id", "")))
            elif element.tag == "cancel":
                self.delayed = [d for d in self.delayed if d[2] != element.get("sendid")]
            elif element.tag in ("raise", "send"):
                queue = self.internal if element.tag == "raise" else self.external
                queue.append(element.get("event"))
            else:
                self.perform(self.chosen_branch(element))

    def chosen_branch(self, element):
        is_chosen = self.value(element.get("cond"))
        for child in element:
            if child.tag in ("elseif", "else"):
                if is_chosen:
                    return
                is_chosen = self.value(child.get("cond", "1"))
            elif is_chosen:
                yield child


class _Node:
    def __init__(self, tag, id, parent):
        self.tag, self.id, self.children = tag, id, []
        self.lineage = [self, *(parent.lineage if parent else ())]


def random_document(random, depth=3, *, is_timed=False):
    """A document with every kind of state, target, descriptor and plain content."""
    choose, numbers, nodes = random.choice, itertools.count(), []

    def chance(share):
        return random.random() < share

    def grow(parent, depth):
        tags = [choose(["state", "state", "parallel"]) for _ in range(choose([1, 2, 2, 3]))]
        tags += ["final"] * (parent.tag != "parallel" and chance(0.5 if parent.id else 0.2))
        tags += ["history"] * bool(parent.id) * choose([0, 0, 1, 1, 2])
        for tag in tags:
            is_leaf = tag in ("final", "history") or not depth or chance(0.4)
            node = _Node(
                "state" if is_leaf and tag == "parallel" else tag, f"s{next(numbers)}", parent
            )
            parent.children.append(node)
            nodes.append(node)
            if not is_leaf:
                grow(node, depth - 1)

    def targets(options):
        first = choose(options)
        for second in random.sample(options, min(3, len(options))):
            ends = [n.lineage[1:] if n.tag == "history" else n.lineage for n in (first, second)]
            common = next(n for n in ends[0] if n in ends[1])
            if common.tag == "parallel" and common not in (ends[0][0], ends[1][0]):
                return f"{first.id} {second.id}"
        return first.id

    def condition(*more):
        state = choose(nodes).id
        return quoteattr(
            choose(["x < 1", "x == 2", f"In('{state}')", f"x > 0 && !In('{state}')", *more])
        )

    def delayed_send(event, id):
        return f'<send event="{event}" id="{id}" delay="{choose([1, 2, 3])}s"/>'

    def content(share, nested=False):
        parts = []
        while chance(share):
            options = [f'<log label="o{next(numbers)}"/>'] * 6
            options += ['<assign location="x" expr="(x + 1) % 3"/>'] * 2
            options.append(
                choose(['<raise event="r"/>', '<raise event="r.s"/>', '<send event="q"/>'])
            )
            if is_timed:
                event = choose(DELAYED)
                options += [delayed_send(event, event), f'<cancel sendid="{event}"/>']
            if not nested and chance(0.2):
                then, other, last = (content(0.6, True) for _ in range(3))
                branches = f"{then}<elseif cond={condition()}/>{other}<else/>{last}"
                options = [f"<if cond={condition()}>{branches}</if>"] * 4
                options.append('<assign location="x" expr="return"/>')
            parts.append(choose(options))
        return "".join(parts)

    def transition(node):
        done = f"done.state.{choose(node.lineage[:-1]).id}"
        outside = ["a", "a", "a.*", "a.x", "b", "b", "a.x b", "c", *DELAYED * 3 * is_timed]
        event = choose(
            [*outside, *outside, "*", "r", "r.s", "q", done, done, "error.execution", ""]
        )
        names = ["_event.name == 'a.x'"] * (event == "a.*" and reads_names) * 4
        near = [other for other in nodes if choose(node.lineage[:3]) in other.lineage[1:]]
        attributes = [f'event="{event}"'] * bool(event)
        attributes += [f"cond={condition(*names)}"] * (not event or chance(0.3))
        attributes += [f'target="{targets(near or nodes)}"'] * (not event or chance(0.8))
        attributes += ['type="internal"'] * chance(0.4)
        return f"<transition {' '.join(attributes)}>{content(0.4)}</transition>"

    def text(node):
        owner = node.lineage[node.tag == "history"]
        inner = [other for other in nodes if owner in other.lineage[1:]]
        if node.tag == "history":
            default = targets([other for other in inner if other.tag != "history"])
            kind, body = choose(["deep", "shallow"]), content(0.15)
            default = f'<transition target="{default}">{body}</transition>'
            return f'<history id="{node.id}" type="{kind}">{default}</history>'
        head, parts = f'id="{node.id}"', [*map(text, node.children)]
        if node.tag == "state" and inner and chance(0.3):
            head += f' initial="{targets(inner)}"'
        elif node.tag == "state" and inner and chance(0.4):
            first = f'<transition target="{targets(inner)}">{content(0.6)}</transition>'
            parts.append(f"<initial>{first}</initial>")
        if is_timed and chance(0.4):
            parts.append(f"<onentry>{delayed_send(choose(DELAYED), node.id)}</onentry>")
            parts += [f'<onexit><cancel sendid="{node.id}"/></onexit>'] * chance(0.8)
        for tag in ("onentry", "onexit", choose(["onentry", "onexit"])):
            if body := content(0.25):
                parts.append(f"<{tag}>{body}</{tag}>")
        parts += (transition(node) for _ in range(choose([0, 1, 2, 3]) * (node.tag != "final")))
        return f"<{node.tag} {head}>{''.join(parts)}</{node.tag}>"

    root, reads_names = _Node("scxml", "", None), chance(0.3)
    grow(root, depth - 1)
    data = '<datamodel><data id="x" expr="0"/></datamodel>'
    start = f' initial="{targets(nodes)}"' * chance(0.5)
    states = "\n".join(map(text, root.children))
    return f'<scxml name="M" datamodel="ecmascript"{start}>{data}{states}</scxml>'
