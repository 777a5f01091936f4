"""Says whether a break is about a data-dependent shape, from Dynamo's reason and the source.

It is in either of two cases, and in no other:

1. Dynamo's kind of break says so: an operator whose result has a dynamic shape (`nonzero`,
   `unique`, an index that is a mask), or a slice with a tensor for a bound.
2. Dynamo broke at reading a number from a tensor, and the number decides a size. That is, the read
   is, or is inside, a slice's bound or a size argument of a call in `SIZED`; or it reaches one
   through assignments to names, `append` and loop variables, later in the same function.

A branch on data is never about a shape, and neither is a number that decides a size only in another
function. Both choices leave more breaks for the fixes to answer for.
"""

import ast
import re
from collections.abc import Iterator

from .records import Break
from .statements import Statements

DYNAMIC = re.compile(r"Dynamic shape operator|Dynamic slicing|[Dd]ata.dependent.* shape")
READ = re.compile(r"\bitem\b|\btolist\b|_local_scalar_dense|Could not (guard|extract)")
SIZED = re.compile(
    r"a?range|linspace|zeros|ones|empty|full|eye|randn?|randperm|new_(zeros|ones|empty|full)"
    r"|view|reshape|expand|repeat|repeat_interleave|tile|narrow|unfold|unflatten|pad|slice"
    r"|split|split_with_sizes|tensor_split|chunk|topk|multinomial|one_hot|interpolate"
)
NOT_SIZES = {"device", "dtype", "fill_value", "value", "dim", "input"}
# Which positional arguments are sizes, where not all are. A method's receiver is not one of them.
POSITIONS = {"full": slice(1), "new_full": slice(1), "linspace": slice(2, 3), "pad": slice(1, 2)}
TAKE_A_TENSOR = re.compile(
    r"reshape|repeat_interleave|tile|narrow|unflatten|.*split.*|chunk|topk|multinomial|one_hot"
    r"|interpolate"
)


def name_of(call: ast.Call) -> tuple[str, str]:
    owner, _, name = ast.unparse(call.func).rpartition(".")
    return owner, name


def sizes_of(node: ast.AST) -> list[ast.expr]:
    """The parts of a slice or a call that decide the size of its result."""
    if isinstance(node, ast.Slice):
        return [bound for bound in (node.lower, node.upper, node.step) if bound]
    if isinstance(node, ast.Subscript):
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        return [size for each in indices if isinstance(each, ast.Slice) for size in sizes_of(each)]
    if not isinstance(node, ast.Call):
        return []
    owner, name = name_of(node)
    if not SIZED.fullmatch(name):
        return []
    is_function = owner in ("torch", "F") or owner.endswith("functional")
    first = int(is_function and bool(TAKE_A_TENSOR.fullmatch(name)))
    named = [each.value for each in node.keywords if each.arg not in NOT_SIZES]
    return node.args[POSITIONS.get(name, slice(first, None))] + named


def bindings_in(scope: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target, with the value that it gets."""
    for node in ast.walk(scope):
        match node:
            case ast.Assign(targets=targets, value=value):
                yield from ((target, value) for target in targets)
            case ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr() if node.value:
                yield node.target, node.value
            case ast.For() | ast.comprehension():
                yield node.target, node.iter
            case ast.Call(func=ast.Attribute(value=target, attr="append"), args=[value]):
                yield target, value


def decides_a_size(scope: ast.AST, read: ast.expr) -> bool:
    names: set[str] = set()

    def carries(node: ast.AST) -> bool:
        if node is read:
            return True
        if isinstance(node, ast.Name):
            return node.id in names and node.lineno >= read.lineno
        # The shape of a tensor does not depend on a number that went into its values.
        if isinstance(node, ast.Attribute) and node.attr in ("shape", "size", "ndim"):
            return False
        return any(carries(child) for child in ast.iter_child_nodes(node))

    count = -1
    while count != len(names):
        count = len(names)
        for target, value in bindings_in(scope):
            if carries(value):
                parts = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
                names |= {part.id for part in parts if isinstance(part, ast.Name)}
    return any(carries(size) for node in ast.walk(scope) for size in sizes_of(node))


def is_at(node: ast.AST, span: list[int]) -> bool:
    """The instruction of a method call that spans lines starts at the method's name."""
    return (
        isinstance(node, ast.Call | ast.Subscript | ast.Slice | ast.BinOp)
        and [node.end_lineno, node.end_col_offset] == span[2:]
        and (node.lineno < span[0] or node.col_offset == span[1])
    )


def reads_a_size(node: ast.expr) -> bool:
    """Whether an operation that read one of its own operands can only have read a size."""
    sizes = sizes_of(node)
    operands = sizes
    if isinstance(node, ast.Call) and name_of(node)[1] in ("full", "new_full", "linspace"):
        operands = [*node.args, *(k.value for k in node.keywords if k.arg == "fill_value")]
    unknown = [each for each in operands if not isinstance(each, ast.Constant)]
    return bool(unknown) and all(each in sizes for each in unknown)


def is_about_shape(statements: Statements, each: Break) -> bool:
    if DYNAMIC.search(each.kind):
        return True
    if "branching" in each.kind or not READ.search(f"{each.kind} {each.reason}"):
        return False
    chain = statements.around(each.path, each.line)
    scope = next((node for node in chain[::-1] if isinstance(node, ast.FunctionDef)), chain[-1])
    read = next((node for node in ast.walk(chain[-1]) if is_at(node, each.span)), None)
    return isinstance(read, ast.expr) and (reads_a_size(read) or decides_a_size(scope, read))
