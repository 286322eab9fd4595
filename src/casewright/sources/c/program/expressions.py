"""Lowers clang's expressions. Their effects become instructions, and their values what is left."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast, get_args

from casewright.model.c_types import (
    ArrayType,
    FloatType,
    FunctionType,
    IntegerType,
    PointerType,
    RecordType,
    VoidType,
    has_volatile_part,
)
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.emitter import Emitter, Unsupported
from casewright.sources.c.program.initialisers import InitialiserLowering, string_bytes
from casewright.sources.c.program.instructions import Expression, Label, Load, Variable
from casewright.sources.c.syntax import tree
from casewright.sources.c.syntax.libclang import EXPRESSION_KINDS, CursorKind, Node

_CONSTANTS = frozenset(
    CursorKind[name] for name in ("INTEGER", "FLOAT", "CHARACTER", "BOOLEAN", "SIZEOF")
)
_LVALUES = frozenset(
    CursorKind[name] for name in ("NAME", "MEMBER", "SUBSCRIPT", "STRING", "COMPOUND_LITERAL")
)
_HINT = re.compile(r"__builtin_(expect(_with_probability)?|unpredictable)\b")
_UNEVALUATED = re.compile(r"__builtin_(constant_p|(dynamic_)?object_size|classify_type|assume)\b")
_CONSTANT_BUILTIN = re.compile(r"__builtin_(offsetof|types_compatible_p|inff?|huge_valf?|nanf?)\b")
_NOTHING = ir.Unknown(VoidType())


class ExpressionLowering:
    """`statement` lowers a statement inside an expression."""

    def __init__(
        self, out: Emitter, outline: tree.Function | None, statement: Callable[[Node], None]
    ) -> None:
        self._out, self._statement = out, statement
        self.initialise = InitialiserLowering(out, self.value).initialise
        self._conditions = {
            span: (number, position)
            for number, decision in enumerate(outline.decisions if outline else ())
            for position, span in enumerate(decision.conditions)
        }

    def value(self, node: Node) -> Expression:
        try:
            value = self._value(node)
        except Unsupported as problem:
            value = self.unmodelled(node, str(problem))
        if condition := self._condition_at(node):
            value = self._out.saved(value)
            self._out.emit(ir.ConditionProbe(*condition, value))
        return value

    def _condition_at(self, node: Node) -> tuple[int, int] | None:
        condition = self._conditions.get(self._out.span(node))
        return condition if condition and not _is_implicit(node) else None

    def discard(self, node: Node) -> None:
        """Evaluate an expression for its effects, of which reading a volatile is one."""
        if isinstance(value := self.value(node), Load) and has_volatile_part(value.type):
            self._out.saved(value)

    def unmodelled(self, node: Node, what: str) -> Expression:
        """Stand in for a node. Whatever it names may be changed, pointed to or called."""
        out = self._out
        for declaration in (each.referenced for each in _all(node) if each.kind == CursorKind.NAME):
            if declaration.kind == CursorKind.FUNCTION:
                out.names.procedure(declaration).address_taken = True
            elif declaration.kind in (CursorKind.VARIABLE, CursorKind.PARAMETER):
                out.names.variable(declaration, out.owner).address_taken = True
        out.emit(ir.Unmodelled(what, out.span(node)))
        return ir.Unknown(out.type_of(node)) if node.kind in EXPRESSION_KINDS else _NOTHING

    def branch(self, node: Node, if_true: Label, if_false: Label) -> None:
        """Evaluate a test, and jump to one of two labels."""
        out = self._out
        operator = "" if self._condition_at(node) else self._operator(node)
        if node.kind == CursorKind.PARENTHESES:
            self.branch(node.children[0], if_true, if_false)
        elif operator == "!":
            self.branch(node.children[0], if_false, if_true)
        elif operator in ("&&", "||"):
            (left, right), more = node.children, Label()
            self.branch(left, *((more, if_false) if operator == "&&" else (if_true, more)))
            out.emit(more)
            self.branch(right, if_true, if_false)
        elif isinstance(value := self.value(node), ir.Constant):
            out.emit(ir.Jump(if_true if value.value else if_false))
        else:
            out.emit(ir.Jump(if_true, value), ir.Jump(if_false))

    def _operator(self, node: Node) -> str:
        code = self._out.text.code
        if node.kind in (CursorKind.BINARY, CursorKind.COMPOUND_ASSIGNMENT):
            return self._out.text.between(*node.children)
        if node.kind != CursorKind.UNARY:
            return ""
        operand = node.children[0]
        return (code[node.start : operand.start] + code[operand.end : node.end]).strip()

    def _value(self, node: Node) -> Expression:
        out, kind = self._out, node.kind
        if kind == CursorKind.PARENTHESES:
            return self.value(node.children[0])
        if _is_implicit(node) or kind == CursorKind.CAST:
            return self._cast(node)
        if kind in _CONSTANTS or self._is_named_constant(node):
            return self._constant(node)
        if kind in _LVALUES or (kind == CursorKind.UNARY and self._operator(node) == "*"):
            return self._read(self.place(node))
        match kind:
            case CursorKind.NULL_POINTER:
                return ir.Constant(out.type_of(node), 0)
            case CursorKind.UNARY:
                return self._unary(node, self._operator(node))
            case CursorKind.BINARY:
                return self._binary(node, self._operator(node))
            case CursorKind.COMPOUND_ASSIGNMENT:
                return self._update(node, self._operator(node)[:-1], self.value(node.children[1]))
            case CursorKind.CONDITIONAL:
                test, then, otherwise = node.children
                return self._choice(
                    node, test, lambda: self.value(then), lambda: self.value(otherwise)
                )
            case CursorKind.CALL:
                return self._call(node)
            case CursorKind.STATEMENT_EXPRESSION:
                return self._statement_expression(node)
        raise Unsupported("this expression")

    def _is_named_constant(self, node: Node) -> bool:
        if node.kind == CursorKind.NAME:
            return node.referenced.kind == CursorKind.ENUM_CONSTANT
        is_whole = node.kind in (CursorKind.CALL, CursorKind.UNEXPOSED_EXPRESSION)
        return is_whole and bool(_CONSTANT_BUILTIN.match(self._out.text.code, node.start))

    def _constant(self, node: Node) -> Expression:
        match type := self._out.type_of(node), node.number():
            case IntegerType(machine=machine), int(number):
                return ir.Constant(type, machine.wrap(number))
            case FloatType(), float(real):
                return ir.Constant(type, real)
            case _, None if node.kind not in (CursorKind.FLOAT, CursorKind.INTEGER):
                raise Unsupported("a size or an offset that is known only at run time")
        return ir.Unknown(type)

    def _cast(self, node: Node) -> Expression:
        type, operand = self._out.type_of(node), node.children[-1]
        if isinstance(type, VoidType):
            self.discard(operand)
            return _NOTHING
        if isinstance(type, RecordType) and node.kind == CursorKind.CAST:
            raise Unsupported("a cast to a struct or a union")
        return self._out.converted(self.value(operand), type, self._out.span(node))

    def _read(self, place: Load) -> Expression:
        """The value of an lvalue, which for an array or a function is its address."""
        if isinstance(place.type, ArrayType | FunctionType):
            return self._out.address_of(place, self._out.types.decayed(place.type))
        return self._out.saved(place) if has_volatile_part(place.type) else place

    def place(self, node: Node) -> Load:
        out, span = self._out, self._out.span(node)
        match node.kind:
            case CursorKind.PARENTHESES:
                return self.place(node.children[0])
            case CursorKind.NAME if node.referenced.kind == CursorKind.FUNCTION:
                procedure = out.names.procedure(node.referenced)
                procedure.address_taken = True
                address = ir.AddressOf(out.types.pointer_to(procedure.type), procedure)
                return Load(procedure.type, address, span)
            case CursorKind.NAME:
                return out.whole(out.names.variable(node.referenced, out.owner), span)
            case CursorKind.UNARY if self._operator(node) == "*":
                return self._pointee(self.value(node.children[0]), span)
            case CursorKind.MEMBER:
                return self._member(node)
            case CursorKind.SUBSCRIPT:
                return self._element(node)
            case CursorKind.STRING:
                type = replace(out.types.read(node.clang_type), const=True)
                literal = out.whole(variable := Variable("", type, "static"), span)
                variable.initialiser = [ir.Store(literal, ir.Constant(type, string_bytes(node)))]
                return literal
            case CursorKind.COMPOUND_LITERAL if out.owner:
                place = out.new_object(out.types.read(node.clang_type))
                self.initialise(place, node.children[-1])
                return place
        if isinstance(type := out.type_of(node), RecordType):  # Such as the result of a call.
            out.store(place := out.new_object(type), self.value(node))
            return place
        raise Unsupported("this lvalue")

    def _pointee(self, pointer: Expression, span: tree.Span) -> Load:
        if not isinstance(pointer.type, PointerType):
            raise Unsupported("an element of a vector")
        return Load(pointer.type.target, pointer, span)

    def _member(self, node: Node) -> Load:
        out, base = self._out, node.children[0]
        if isinstance(out.type_of(base), PointerType):
            record = self._pointee(self.value(base), out.span(node))
        else:
            record = self.place(base)
        members = record.type.layout.named_members() if isinstance(record.type, RecordType) else ()
        if not (member := next((each for each in members if each.name == node.name), None)):
            raise Unsupported("a member of a struct whose layout is not known")
        return out.member(record, member, out.span(node))

    def _element(self, node: Node) -> Load:
        out, span, (base, index) = self._out, self._out.span(node), node.children
        if _is_implicit(base) and base.children[0].kind in _LVALUES:
            place = self.place(base.children[0])
            if isinstance(place.type, ArrayType):  # Its address goes no further.
                return out.element(place, self.value(index), span)
            pointer = out.converted(self._read(place), out.type_of(base))
        else:
            pointer = self.value(base)
        address = out.calculated("+", pointer, self.value(index), pointer.type, span)
        return self._pointee(address, span)

    def _unary(self, node: Node, operator: str) -> Expression:
        out, operand, span = self._out, node.children[0], self._out.span(node)
        type = out.type_of(node)
        match operator:
            case "+" | "__extension__":
                return self.value(operand)
            case "-":
                return ir.Negate(type, self.value(operand), span)
            case "~":
                ones = type.machine.wrap(-1) if isinstance(type, IntegerType) else 0
                return ir.Arithmetic(type, "^", self.value(operand), ir.Constant(type, ones), span)
            case "!":
                return out.is_zero(self.value(operand), span)
            case "&":
                place = self.place(operand)
                return out.address_of(place, out.types.pointer_to(place.type))
            case "++" | "--":
                return self._update(node, operator[0], None)
        raise Unsupported(f"`{operator}`")

    def _binary(self, node: Node, operator: str) -> Expression:
        out, (left, right), span = self._out, node.children, self._out.span(node)
        type = out.type_of(node)
        if operator in ("&&", "||") and isinstance(type, IntegerType):
            conditions, self._conditions = self._conditions, dict(self._conditions)
            self._conditions.pop(span, None)  # It is probed as a whole by `value`.
            one, zero = ir.Constant(type, 1), ir.Constant(type, 0)
            truth = self._choice(node, node, lambda: one, lambda: zero)
            self._conditions = conditions
            return truth
        if operator == ",":
            self.discard(left)
            return self.value(right)
        if operator == "=":
            place = self.place(left)
            return self._assigned(place, out.converted(self.value(right), place.type, span))
        a, b = self.value(left), self.value(right)
        if operator in get_args(ir.Relation):
            return ir.Compare(type, cast(ir.Relation, operator), a, b, span)
        if operator not in get_args(ir.Operator):
            raise Unsupported(f"`{operator}` on `{left.type}`")
        return out.calculated(cast(ir.Operator, operator), a, b, type, span)

    def _assigned(self, place: Load, value: Expression) -> Expression:
        """Store a value. The result is what the place then holds."""
        self._out.store(place, value := self._out.saved(value))
        if place.bits and isinstance(type := place.type, IntegerType):
            narrow = replace(type, machine=replace(type.machine, bits=place.bits.width))
            return ir.Convert(type, ir.Convert(narrow, value))
        return value

    def _update(self, node: Node, operator: str, operand: Expression | None) -> Expression:
        """A compound assignment, or without an operand `++` or `--`."""
        out, span, place = self._out, self._out.span(node), self.place(node.children[0])
        if not ir.variable_at(place.address):
            place = replace(place, address=out.saved(place.address))
        old, type = out.saved(place), out.types.promoted(place.type, place.bits)
        is_postfix = not operand and node.children[0].start == node.start
        if isinstance(type, PointerType):
            operand = operand or ir.Constant(out.types.int, 1)
        elif not operand:
            operand = out.converted(ir.Constant(out.types.int, 1), type)
        elif operator not in ("<<", ">>"):
            type = operand.type  # Clang has converted it to the type of the calculation.
        left = out.converted(old, type, span)
        result = out.calculated(cast(ir.Operator, operator), left, operand, type, span)
        new = self._assigned(place, out.converted(result, place.type, span))
        return old if is_postfix else new

    def _choice(self, node: Node, test: Node, *arms: Callable[[], Expression]) -> Expression:
        out, labels, end = self._out, (Label(), Label()), Label()
        result = out.new_object(out.type_of(node))
        self.branch(test, *labels)
        for label, arm in zip(labels, arms, strict=True):
            out.emit(label)
            if not isinstance((value := arm()).type, VoidType):
                out.store(result, out.converted(value, result.type))
            out.emit(ir.Jump(end))
        out.emit(end)
        return _NOTHING if isinstance(result.type, VoidType) else result

    def _call(self, node: Node) -> Expression:
        out, (callee, *operands) = self._out, node.children
        type, is_whole = out.type_of(node), callee.children[:1] and _is_implicit(callee)
        named = callee.children[0] if is_whole else callee
        pointer: Expression
        if named.kind == CursorKind.NAME and named.referenced.kind == CursorKind.FUNCTION:
            if _UNEVALUATED.match(named.name):
                return ir.Unknown(type)
            if _HINT.match(named.name):
                hinted, *_ = map(self.value, operands)
                return out.converted(hinted, type)
            procedure = out.names.procedure(named.referenced)
            pointer = ir.AddressOf(out.types.pointer_to(procedure.type), procedure)
        else:
            pointer = self.value(callee)
        arguments = tuple(map(self.value, operands))
        out.emit(ir.Call(result := ir.Temporary(type), pointer, arguments, out.span(node)))
        return result

    def _statement_expression(self, node: Node) -> Expression:
        statements = node.children[0].children
        has_value = not isinstance(self._out.type_of(node), VoidType)
        if has_value and statements[-1].kind not in EXPRESSION_KINDS:
            raise Unsupported("a statement expression whose value has a label")
        for statement in statements[: -1 if has_value else None]:
            self._statement(statement)
        return self._out.saved(self.value(statements[-1])) if has_value else _NOTHING


def _is_implicit(node: Node) -> bool:
    """Whether a node is a conversion that the text does not show."""
    if node.kind != CursorKind.UNEXPOSED_EXPRESSION or len(children := node.children) != 1:
        return False
    return (children[0].start, children[0].end) == (node.start, node.end)


def _all(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from _all(child)
