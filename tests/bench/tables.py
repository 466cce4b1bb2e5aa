"""Ratios and their Markdown. A figure that was not measured is None, and is printed as a dash."""
import statistics
from dataclasses import dataclass
from typing import Callable, Iterable, Optional

from runner import Scores

Figure = Optional[float]


def quotient(above: Figure, below: Figure) -> Figure:
    return None if above is None or below is None else above / below


def excess(above: Figure, below: Figure, scale: float) -> Figure:
    return None if above is None or below is None else (above - below) * scale


def combine(how: Callable[[list[float]], float], figures: Iterable[Figure]) -> Figure:
    """None unless every figure was measured: a mean that skipped a failure would flatter."""
    wanted = list(figures)
    known = [figure for figure in wanted if figure is not None]
    return how(known) if known and len(known) == len(wanted) else None


def mean(figures: Iterable[Figure]) -> Figure:
    return combine(statistics.geometric_mean, figures)


def figure_of(scores: Scores, workload: str, peer: str, measure: str = "seconds") -> Figure:
    return getattr(scores.get(workload, {}).get(peer), measure, None)


def ratios(scores: Scores, peer: str, base: str, measure: str = "seconds") -> list[Figure]:
    return [quotient(figure_of(scores, name, peer, measure), figure_of(scores, name, base, measure))
            for name in scores]


def show(figure: Figure, unit: str = "", scale: float = 1) -> str:
    return "-" if figure is None else f"{figure * scale:.2f}{unit}"


def print_table(title: str, rows: list[list[str]]) -> None:
    widths = [max(3, *map(len, column)) for column in zip(*rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n## {title}\n")
    for row in [rows[0], rule, *rows[1:]]:
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        print("| " + " | ".join(cells) + " |", flush=True)


def print_ratios(title: str, scores: Scores, peers: list[str], measure: str, unit: str,
                 scale: float = 1) -> None:
    """glibc's own figure, then each other peer's ratio to it."""
    columns = {peer: ratios(scores, peer, "glibc", measure) for peer in peers if peer != "glibc"}
    print_table(title, [
        ["", "glibc", *columns],
        *([name, show(figure_of(scores, name, "glibc", measure), unit, scale),
           *(show(column[row]) for column in columns.values())] for row, name in enumerate(scores)),
        ["geometric mean", "", *(show(mean(column)) for column in columns.values())]])


@dataclass
class Target:
    what: str
    measured: Figure
    at_most: Figure = None
    at_least: Figure = None
    unit: str = "x"

    def row(self) -> list[str]:
        assert self.measured is not None
        if self.at_most is not None:
            limit, met = f"at most {self.at_most:g}", self.measured <= self.at_most
        else:
            assert self.at_least is not None
            limit, met = f"at least {self.at_least:g}", self.measured >= self.at_least
        return [self.what, show(self.measured, self.unit), limit + self.unit,
                "met" if met else "MISSED"]


def print_targets(targets: list[Target]) -> None:
    rows = [target.row() for target in targets if target.measured is not None]
    if rows:
        print_table("Targets, over what was run", [["", "measured", "target", ""], *rows])
