"""Timing ours beside a peer's in one run, and printing the ratio."""

import time
from collections.abc import Callable


def best_time(work: Callable[[], object], budget: float = 1.0) -> tuple[float, object]:
    """The fastest of as many runs as fit in `budget` seconds, and the result.

    One run says little on a shared machine, so work goes on to a third for up to six budgets.
    """
    best, runs, began = float("inf"), 0, time.perf_counter()
    while True:
        start = time.perf_counter()
        result = work()
        end = time.perf_counter()
        best, runs = min(best, end - start), runs + 1
        if end - began >= budget * (1 if runs >= 3 else 6):
            return best, result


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
