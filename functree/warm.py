"""`python -m functree.warm` compiles every kernel into the cache, so that no later run has to."""

from __future__ import annotations

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from functree.runtime.compiled import builders, parts_of
from functree.runtime.helper import start_helper
from functree.runtime.threads import thread_count
from functree.runtime.units import awaits_caching


def every_unit() -> list[Callable[..., Any]]:
    """Every kernel and part in the package."""
    package = Path(__file__).parent
    for path in sorted(package.rglob("*.py")):
        if re.search(rb"(?m)^@(kernel|part|optional_part)$", path.read_bytes()):
            import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
    return list(builders)


def build(units: list[Callable[..., Any]]) -> None:
    for unit in units:
        builders[unit]()


def help_with_all() -> None:
    build(every_unit()[::-1])


def help_with_first_fit() -> None:
    """Compile what growing needs, and then what Auto needs besides, each last thing first.

    The fit takes them first thing first, so the two meet wherever their work is level.
    """
    from functree.learn.kernels.error_pruning import prune_by_error
    from functree.learn.kernels.fused_growth import grow_nodes
    from functree.learn.kernels.midpoints import midpoints
    from functree.learn.smoothing_kernels import mix_shares, tally_losses
    from functree.prediction.descend import add_leaves

    build([midpoints, grow_nodes, *parts_of(grow_nodes)[::-1]])
    build([mix_shares, prune_by_error, tally_losses, add_leaves])


def main() -> None:
    units = every_unit()
    if thread_count(None) > 1 and any(map(awaits_caching, units)):
        start_helper("functree.warm", "help_with_all")
    build(units)


if __name__ == "__main__":
    main()
