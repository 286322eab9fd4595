"""Finds the variable or the function that a declaration stands for."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from casewright.model.c_types import FunctionType, VoidType
from casewright.sources.c.program.instructions import DataModel, Procedure, Program, Variable
from casewright.sources.c.program.types import TypeReader
from casewright.sources.c.syntax.libclang import CursorKind, Node


class Declarations:
    """The names of a unit. Each is added to the program when it is first asked for."""

    def __init__(self, unit: Node, data_model: DataModel, is_users: Callable[[int], bool]) -> None:
        self.program, self.types = Program(data_model), TypeReader(data_model)
        self.to_lower: list[tuple[Procedure | Variable, Node]] = []
        """The definitions whose bodies or initialisers are still to be lowered."""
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
        for nodes in self._at_file_scope.values():
            for node in (node for node in nodes if self._is_users(node.end - 1)):
                if node.kind == CursorKind.VARIABLE and (node.initialiser or not node.is_extern):
                    self.variable(node)
                elif node.children_of_kind(CursorKind.COMPOUND):
                    self.procedure(node)

    def procedure(self, node: Node) -> Procedure:
        if (name := node.name) not in self.program.procedures:
            nodes = self._at_file_scope.get(name) or [node]
            bodies = (each for each in nodes if each.children_of_kind(CursorKind.COMPOUND))
            definition = next(bodies, None)
            chosen = definition or nodes[-1]
            type = self.types.read(chosen.clang_type)
            assert isinstance(type, FunctionType)
            is_library = name.startswith(("__builtin_", "__sync_", "__atomic_")) or not all(
                self._is_users(each.name_offset) for each in ([definition] if definition else nodes)
            )
            procedure = self.program.procedures[name] = Procedure(
                name=name,
                type=type,
                is_external=chosen.has_external_linkage,
                is_library=is_library,
                never_returns=any(each.never_returns for each in nodes),
            )
            parameters = chosen.children_of_kind(CursorKind.PARAMETER)
            own = parameters[len(parameters) - len(type.parameters) :]
            procedure.parameters = [self.variable(each, name) for each in own]
            if not isinstance(type.result, VoidType):
                procedure.result = Variable("", type.result, owner=name)
            if definition:
                self.to_lower.append((procedure, definition))
        return self.program.procedures[name]

    def variable(self, node: Node, owner: str = "") -> Variable:
        """The variable of a declaration. `owner` is the function in which the name is met."""
        key = node.name if node.has_linkage else node.name_offset
        if key not in self._variables:
            is_shared = node.has_linkage
            self._variables[key] = self._shared(node) if is_shared else self._local(node, owner)
        return self._variables[key]

    def _local(self, node: Node, owner: str) -> Variable:
        type = self.types.read(node.clang_type)
        if node.kind == CursorKind.PARAMETER:
            return Variable(node.name, self.types.decayed(type), owner=owner)
        if not node.is_static:
            return Variable(node.name, type, owner=owner)
        return self._lasting(Variable(node.name, type, "static", owner), node.initialiser)

    def _shared(self, node: Node) -> Variable:
        nodes = self._at_file_scope.get(node.name) or [node]
        initialiser = next((each.initialiser for each in nodes if each.initialiser), None)
        variable = Variable(
            node.name,
            max((self.types.read(each.clang_type) for each in nodes), key=lambda type: type.size),
            "external" if node.has_external_linkage else "static",
            is_defined=bool(initialiser) or not all(each.is_extern for each in nodes),
            is_library=not all(self._is_users(each.name_offset) for each in nodes),
        )
        return self._lasting(variable, initialiser)

    def _lasting(self, variable: Variable, initialiser: Node | None) -> Variable:
        self.program.variables.append(variable)
        if initialiser:
            self.to_lower.append((variable, initialiser))
        return variable


def _with_inner_names(scope: Node) -> Iterator[Node]:
    """The declarations of a file's scope, with the tags and enumerators inside its types."""
    for node in scope.children:
        if node.kind in (CursorKind.STRUCT, CursorKind.UNION, CursorKind.ENUM):
            yield from (node, *_with_inner_names(node))
        elif scope.kind not in (CursorKind.STRUCT, CursorKind.UNION):
            yield node
