"""What every part of an export is written from, and the choice of a layout for its trees."""

from attrs import frozen

from functree.arrays import flat
from functree.exporters.c.branches import program_of, size
from functree.exporters.c.dense import MOST_BRANCHES, dense_trees
from functree.exporters.c.header import Interface
from functree.exporters.c.nested import nested_trees
from functree.exporters.c.packed import packed_trees
from functree.exporters.c.tables import Code, fast_type
from functree.prediction.lowering import Lowered
from functree.schema import Schema

# Up to this many branches, `if` statements are smaller than a table and the loop that walks it.
FEW_BRANCHES = 7
# The bytes that the dense layout must save, to pay for its longer and slower loop.
_DENSE_COST = 400


@frozen(eq=False)
class Job:
    """A model's tests and meaning, the features' C names, and whether to be `small` or fast."""

    schema: Schema
    nodes: flat.Nodes
    meaning: Lowered
    api: Interface
    features: tuple[str, ...]
    small: bool

    @property
    def count(self) -> int:
        return len(self.meaning.roots) - 1

    @property
    def leaf(self) -> str:
        """The call that gives the code of the leaf reached, inside `each_tree`."""
        return "@_tree(x, tree)" if self.count > 1 else "@_tree(x)"

    def each_tree(self, statements: str, first: int = 0) -> str:
        loop = f"for ({fast_type(self.count)} tree = {first}; tree < {self.count}; tree++)"
        return f"{loop} {{\n        {statements.strip()}\n    }}"

    def trees(self, name: str, codes: list[int], code_type: str) -> Code:
        """`name(x)`, or `name(x, tree)` for several trees, which returns the leaf's code."""
        program = program_of(self.schema, self.nodes, codes, self.api.inputs)
        which = f", {fast_type(self.count)} tree" if self.count > 1 else ""
        signature = f"static {code_type} {name}(const {self.api.inputs.c_type} *x{which})"
        sizes = list(map(size, program.roots))
        if not self.small or sum(sizes) <= FEW_BRANCHES:
            return nested_trees(name, program, signature, code_type, self.features)
        packed = packed_trees(name, program, signature, code_type)
        if self.api.scores and packed.bytes > _DENSE_COST and max(sizes) <= MOST_BRANCHES:
            dense = dense_trees(name, program, signature, code_type)
            return dense if dense.bytes + _DENSE_COST < packed.bytes else packed
        return packed
