"""Timing ours beside a peer's in one run, and printing the ratio."""

import time
from collections.abc import Callable

TURNS = 3


def race(*works: Callable[[], object], budget: float = 1.0) -> list[tuple[float, object]]:
    """Each work's fastest time over about `budget` seconds of runs, and its result.

    They take turns, so that a slow spell on a shared machine falls on all. One that has used two
    budgets takes no more turns.
    """
    found, spent = [(float("inf"), None)] * len(works), [0.0] * len(works)
    for _ in range(TURNS):
        for i, work in enumerate(works):
            until = spent[i] + budget / TURNS if spent[i] < 2 * budget else 0
            while spent[i] < until:
                start = time.perf_counter()
                result = work()
                seconds = time.perf_counter() - start
                found[i], spent[i] = (min(found[i][0], seconds), result), spent[i] + seconds
    return found


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def report(work: str, ours: float, peers: dict[str, float]) -> float:
    """Print a Markdown row that sets our time beside the fastest peer's, and return the ratio."""
    ratio = min(peers.values()) / ours
    shown = ", ".join(f"{name} {duration(seconds)}" for name, seconds in peers.items())
    print(
        f"| {work} | {duration(ours)} | {shown} | {ratio:.{1 if ratio >= 3 else 2}f}x |", flush=True
    )
    return ratio


def as_much(ratio: float) -> str:
    """The last cell of a row whose ratio should be low."""
    return f"{ratio:.2f}x as much"


def heading(title: str) -> None:
    print(f"\n### {title}\n\n| Work | functree | Peers | Ratio |\n|---|---|---|---|")
