"""Passing a named tuple between compiled functions as one pointer.

numba passes every word of every array in it, which costs as much as searching a small node.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import intrinsic, lower_getattr_generic, models, register_model


class Reference(numba.types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        super().__init__(f"&{target.instance_class.__name__}")
        self.target = target

    @property
    def key(self) -> Any:
        return self.target


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager[kind.target].get_value_type().as_pointer())


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return dict(zip(kind.target.fields, kind.target, strict=True)).get(name)


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, kind.target.fields.index(name)))


def _reference(typing: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return Reference(target)(target), emit


# Has the tuple's fields until the function that made it returns. A part takes tuples only so.
reference: Callable[[Any], Any] = intrinsic(_reference)
