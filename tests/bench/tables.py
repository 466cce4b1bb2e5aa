"""Ratios and their Markdown. A figure that was not measured is None, and is printed as a dash."""
import re
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Optional

from runner import Scores

Figure = Optional[float]

printed: dict[str, str] = {}  # each table so far, by its title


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


def show(figure: Figure, unit: str = "", scale: float = 1, digits: int = 2) -> str:
    return "-" if figure is None else f"{figure * scale:.{digits}f}{unit}"


def print_table(title: str, rows: list[list[str]]) -> None:
    widths = [max(3, *map(len, column)) for column in zip(*rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [" | ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
             for row in [rows[0], rule, *rows[1:]]]
    printed[title] = "".join(f"| {line} |\n" for line in lines)
    print(f"\n### {title}\n\n{printed[title]}", end="", flush=True)


def print_ratios(title: str, scores: Scores, peers: list[str], measure: str, unit: str,
                 scale: float = 1) -> None:
    """glibc's own figure, then each other peer's ratio to it."""
    columns = {peer: ratios(scores, peer, "glibc", measure) for peer in peers if peer != "glibc"}
    print_table(title, [
        ["", "glibc", *columns],
        *([name, show(figure_of(scores, name, "glibc", measure), unit, scale),
           *(show(column[row]) for column in columns.values())] for row, name in enumerate(scores)),
        ["geometric mean", "", *(show(mean(column)) for column in columns.values())]])


def print_figures(title: str, scores: Scores, peers: list[str], measure: str) -> None:
    print_table(title, [
        ["", *peers],
        *([name, *(show(figure_of(scores, name, peer, measure), digits=0) for peer in peers)]
          for name in scores)])


@dataclass
class Headline:
    what: str
    measured: Figure
    unit: str = "x"


def print_headlines(title: str, headlines: list[Headline]) -> None:
    rows = [[each.what, show(each.measured, each.unit)] for each in headlines
            if each.measured is not None]
    if rows:
        print_table(title, [["", "measured"], *rows])


def paste_tables(document: Path) -> list[str]:
    """Puts each printed table in place of the one right under its heading. Returns those left."""
    text = document.read_text()
    homeless = []
    for title, table in printed.items():
        place = re.search(rf"(?m)^### {re.escape(title)}\n\n((?:\|.*\n)*)", text)
        if place:
            text = text[:place.start(1)] + table + text[place.end(1):]
        else:
            homeless.append(title)
    document.write_text(text)
    return homeless
