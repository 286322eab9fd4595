"""Finds the variable or the function that a declaration stands for."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from casewright.model.c_types import ArrayType, CType, FunctionType, RecordType, VoidType
from casewright.sources.c.program.attributes import Attributes, Trait
from casewright.sources.c.program.instructions import DataModel, Procedure, Program, Variable
from casewright.sources.c.program.layout_checks import LayoutChecks
from casewright.sources.c.program.nodes import Unsupported, bare, descendants, has_lost_initialiser
from casewright.sources.c.program.types import TypeReader
from casewright.sources.c.syntax.function_text import FunctionText
from casewright.sources.c.syntax.libclang import CursorKind, Node

_BUILT_IN = ("__builtin_", "__sync_", "__atomic_", "__c11_atomic_")
_WORD = re.compile(r"\w+")
_INLINE = re.compile(r"\b_*inline_*\b")


class Declarations:
    """The names of a unit. Each is added to the program when it is first asked for."""

    def __init__(
        self,
        unit: Node,
        text: FunctionText,
        data_model: DataModel,
        is_users: Callable[[int], bool],
        keywords: Sequence[str],
    ) -> None:
        self.program, self.types, self.text = Program(data_model), TypeReader(data_model), text
        self.attributes = Attributes(text, keywords)
        self.checks = LayoutChecks(self.types, text, data_model)
        self.traits: dict[Procedure | Variable, Trait] = {}
        self.may_be_absent: set[Procedure | Variable] = set()
        """Those that are weak and not defined, whose address may be null."""
        self.to_lower: list[tuple[Procedure | Variable, Node]] = []
        """The definitions, aliases and initialisers that are still to be lowered."""
        self._is_users = is_users
        self._variables: dict[str | int, Variable] = {}
        self._at_file_scope = defaultdict[str, list[Node]](list)
        for node in unit.children:
            if node.kind in (CursorKind.FUNCTION, CursorKind.VARIABLE):
                self._at_file_scope[node.name].append(node)
        named = [*_with_inner_names(unit)]
        tags = CursorKind.STRUCT, CursorKind.UNION, CursorKind.ENUM
        self.program.ordinary_names = {each.name for each in named if each.kind not in tags}
        declared = [(each.name, is_users(each.name_offset)) for each in named]
        of_library = {name for name, by_user in declared if not by_user}
        self.program.users_names = {name for name, _ in declared} - of_library

    def add_users_definitions(self) -> None:
        for name, nodes in self._at_file_scope.items():
            own = [node for node in nodes if self._is_users(node.end - 1)]
            if any(self._defines(node) or self.alias_target(node) for node in own):
                self.named(name)

    def _defines(self, node: Node) -> bool:
        if node.kind == CursorKind.FUNCTION:
            return bool(node.body)
        return bool(node.initialiser) or not node.is_extern

    def alias_target(self, node: Node) -> str | None:
        target = self.attributes.argument(node, "(?:alias|weakref)")
        return target if target in self._at_file_scope and target != node.name else None

    def named(self, name: str) -> Procedure | Variable | None:
        """What a name stands for at file scope."""
        if not (nodes := self._at_file_scope.get(name)):
            return None
        is_function = nodes[-1].kind == CursorKind.FUNCTION
        return self.procedure(nodes[-1]) if is_function else self.variable(nodes[-1])

    def expose_names_in(self, node: Node) -> None:
        """Note that code which is not lowered can use whatever it names."""
        for word in dict.fromkeys(_WORD.findall(self.text.code, node.start, node.end)):
            if declared := self.named(word):
                expose(declared)
        for name in (each for each in descendants(node) if each.kind == CursorKind.NAME):
            if (local := self._variables.get(name.referenced.name_offset)) is not None:
                expose(local)

    # Functions

    def procedure(self, node: Node) -> Procedure:
        if (name := node.name) not in self.program.procedures:
            self._add_procedure(name, self._at_file_scope.get(name) or [node])
        return self.program.procedures[name]

    def built_in(self, name: str, type: FunctionType, *, never_returns: bool = False) -> Procedure:
        """A built-in function that clang's tree does not declare."""
        new = Procedure(
            name=name, type=type, is_external=True, is_library=True, never_returns=never_returns
        )
        return self.program.procedures.setdefault(name, new)

    def _add_procedure(self, name: str, nodes: list[Node]) -> None:
        definitions = [node for node in nodes if node.body]
        chosen = (definitions or nodes)[-1]
        if not isinstance(type := self.types.read(chosen.clang_type), FunctionType):
            raise Unsupported(f"`{name}`, whose type clang cannot read")
        is_users = all(self._is_users(node.name_offset) for node in definitions[-1:] or nodes)
        procedure = self.program.procedures[name] = Procedure(
            name=name,
            type=type,
            is_external=chosen.has_external_linkage,
            is_library=name.startswith(_BUILT_IN) or not is_users,
            never_returns=any(node.never_returns for node in nodes),
        )
        procedure.parameters = [self._local(node, name) for node in chosen.parameters]
        if not isinstance(type.result, VoidType):
            procedure.result = Variable("", replace(type.result, volatile=False), owner=name)
        alias = next(filter(self.alias_target, nodes), None)
        traits = self.attributes.traits(name, nodes)
        if definitions:
            offsets = (node.name_offset for node in chosen.parameters)
            self._variables.update(zip(offsets, procedure.parameters, strict=True))
            if definitions[1:] or self._is_only_inline(nodes):
                traits |= Trait.WEAK
        if definitions or alias:
            self.to_lower.append((procedure, alias or chosen))
        elif Trait.WEAK in traits:
            self.may_be_absent.add(procedure)
        self._give(procedure, traits)
        for replaced in definitions[:-1]:
            self.expose_names_in(replaced)

    def _is_only_inline(self, nodes: list[Node]) -> bool:
        """Whether a call may go to the definition in another unit, by the rules of C99 or GNU's."""
        if not nodes[-1].has_external_linkage:
            return False
        inline = [node for node in nodes if _INLINE.search(self.attributes.heading(node))]
        is_gnu = any(node.is_extern and node.body for node in inline)
        return is_gnu or (inline == nodes and not any(node.is_extern for node in nodes))

    # Variables

    def variable(self, node: Node, owner: str = "") -> Variable:
        """The variable of a declaration. `owner` is the function in which the name is met."""
        key = node.name if node.has_linkage else node.name_offset
        if key not in self._variables:
            is_shared = node.has_linkage
            self._variables[key] = self._shared(node) if is_shared else self._local(node, owner)
        return self._variables[key]

    def _local(self, node: Node, owner: str) -> Variable:
        type = self.types.read(node.clang_type)
        if node.kind == CursorKind.PARAMETER or self._has_parameters_type(node, type):
            return Variable(node.name, self.types.decayed(type), owner=owner)
        if node.is_static:
            return self._lasting(Variable(node.name, type, "static", owner), [node])
        is_register = node.attributes and Trait.VOLATILE in self.attributes.traits("", [node])
        return Variable(
            node.name, replace(type, volatile=True) if is_register else type, owner=owner
        )

    def _has_parameters_type(self, node: Node, type: CType) -> bool:
        """Whether `__auto_type` has given it the type that libclang reports for a parameter."""
        if not isinstance(type, ArrayType | FunctionType) or not (first := node.initialiser):
            return False
        return "__auto_type" in self.attributes.heading(node) or bare(first).kind == CursorKind.NAME

    def _shared(self, node: Node) -> Variable:
        nodes = self._at_file_scope.get(node.name) or [node]
        types = (self.types.read(each.clang_type) for each in nodes)
        variable = Variable(
            node.name,
            max(types, key=lambda type: type.size),
            "external" if node.has_external_linkage else "static",
            is_defined=any(self._defines(each) or self.alias_target(each) for each in nodes),
            is_library=not all(self._is_users(each.name_offset) for each in nodes),
        )
        is_incomplete = all("[]" in self.text.of(each) and not each.initialiser for each in nodes)
        if node.name in self._at_file_scope and not is_incomplete:
            self.checks.declared(variable)
        return self._lasting(variable, nodes)

    def _lasting(self, variable: Variable, nodes: list[Node]) -> Variable:
        self.program.variables.append(variable)
        traits = self.attributes.traits(variable.name, nodes)
        initialiser = next((each.initialiser for each in nodes if each.initialiser), None)
        if (initialiser or not variable.is_defined) and _ends_in_flexible_array(variable.type):
            variable.type = replace(variable.type, size=0)
        if any(has_lost_initialiser(each, self.text) for each in nodes):
            traits |= Trait.PLACED
        if Trait.VOLATILE in traits:
            variable.type = replace(variable.type, volatile=True)
        if initialiser:
            self.to_lower.append((variable, initialiser))
        if Trait.WEAK in traits and not variable.is_defined:
            self.may_be_absent.add(variable)
        self._give(variable, traits)
        return variable

    def _give(self, declared: Procedure | Variable, traits: Trait) -> None:
        self.traits[declared] = traits
        if Trait.USED_UNSEEN in traits:
            expose(declared)


def expose(declared: Procedure | Variable) -> None:
    declared.is_used_unseen = declared.address_taken = True


def _with_inner_names(scope: Node) -> Iterator[Node]:
    """The declarations of a file's scope, with the tags and enumerators inside its types."""
    for node in scope.children:
        if node.kind in (CursorKind.STRUCT, CursorKind.UNION, CursorKind.ENUM):
            yield from (node, *_with_inner_names(node))
        elif scope.kind not in (CursorKind.STRUCT, CursorKind.UNION):
            yield node


def _ends_in_flexible_array(type: CType) -> bool:
    """Whether an object of this type can be larger than the type."""
    if not isinstance(type, RecordType):
        return False
    return any(
        isinstance(member.type, ArrayType) and not member.type.size
        for member in type.layout.members[-1:]
    )
