"""What the compiler guarantees of a tree, checked again for IR that comes from a file."""

from collections.abc import Iterator

from traceguard.core.vocabulary import ALL_FIELDS
from traceguard.language.expressions import nodes as n
from traceguard.language.expressions.functions import FUNCTIONS
from traceguard.language.expressions.operands import ANY, LIST, TRUTH
from traceguard.language.expressions.operators import OPERATORS


def is_free_name(name: str) -> bool:
    return name.isascii() and name.isidentifier() and name not in (*ALL_FIELDS, *n.RESERVED)


def tree_faults(
    node: n.Expression, kinds: frozenset[str], bound: tuple[str, ...] = ()
) -> Iterator[str]:
    """Stop at the first. `bound` are the variables in scope."""
    if fault := _node_fault(node, bound):
        yield fault
    if isinstance(node, n.Fold):
        for loop in node.loops:
            yield from tree_faults(loop.items, LIST, bound)
            bound = (*bound, loop.variable)
            yield from tree_faults(loop.condition, TRUTH, bound) if loop.condition else ()
        yield from tree_faults(node.body, n.FOLDS[node.function][0], bound)
    else:
        for part in (node.left, node.right) if isinstance(node, n.Relation) else dict(node.parts()):
            yield from tree_faults(part, ANY | TRUTH, bound)
    if kinds.isdisjoint(node.kinds()) or node.misfit():
        yield "a value is of the wrong kind"


def _node_fault(node: n.Expression, bound: tuple[str, ...]) -> str | None:
    match node:
        case n.Read() | n.Member() if not node.path or not all(node.path):
            return "a path has an empty key"
        case n.Read() if node.path[0] not in (bound if node.is_variable else ALL_FIELDS):
            return "a path must start at a field of an event, or at a variable"
        case n.Call() if node.function not in FUNCTIONS:
            return "a function is unknown"
        case n.Call() if len(node.arguments) != len(FUNCTIONS[node.function].takes):
            return "a function has the wrong number of values"
        case n.Recall() if len(node.keys) != len(node.fact.per):
            return "a fact has the wrong number of keys"
        case n.Relation() if node.operator not in OPERATORS:
            return "an operator is unknown"
        case n.Junction(conditions=()) | n.Fold(loops=()) | n.ListOf(items=()):
            return "a node has no parts"
        case n.Fold():
            names = [*bound, *(loop.variable for loop in node.loops)]
            is_sound = len(set(names)) == len(names) <= n.MOST_LOOPS
            return None if is_sound else "loops nest too deep, or share a variable"
    return None
