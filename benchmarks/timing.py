"""Timing ours beside a peer's in one run, and printing the ratio."""

import time
from collections.abc import Callable

TURNS = 3


def race(*works: Callable[[], object], budget: float = 1.0) -> list[tuple[float, object]]:
    """Each work's fastest time over about `budget` seconds of runs, and its result.

    They take turns, so that a slow spell on a shared machine falls on all. One that has used six
    budgets takes no more turns.
    """
    found, spent = [(float("inf"), None)] * len(works), [0.0] * len(works)
    for _ in range(TURNS):
        for i, work in enumerate(works):
            until = spent[i] + budget / TURNS if spent[i] < 6 * budget else 0
            while spent[i] < until:
                start = time.perf_counter()
                result = work()
                seconds = time.perf_counter() - start
                found[i], spent[i] = (min(found[i][0], seconds), result), spent[i] + seconds
    return found


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def report(work: str, ours: float, peers: dict[str, float], target: float | None = None) -> float:
    """Print a Markdown row that sets our time beside the fastest peer's, and return the ratio."""
    ratio = min(peers.values()) / ours
    shown = ", ".join(f"{name} {duration(seconds)}" for name, seconds in peers.items())
    goal = "" if target is None else f"{target:g}x" + ("" if ratio >= target else " **missed**")
    digits = 1 if ratio >= 3 else 2  # enough that a near miss does not round up to its target
    print(f"| {work} | {duration(ours)} | {shown} | {ratio:.{digits}f}x | {goal} |", flush=True)
    return ratio


def capped(ratio: float, most: float | None) -> str:
    """The last two cells of a row whose ratio should be low."""
    goal = "" if most is None else f"at most {most:g}x" + " **missed**" * (ratio > most)
    return f"{ratio:.2f}x as much | {goal}"


def heading(title: str) -> None:
    print(f"\n### {title}\n\n| Work | functree | Peers | Ratio | Target |\n|---|---|---|---|---|")
