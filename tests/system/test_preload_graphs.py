"""Random graphs of blocks, whose leak kinds follow from their definitions."""
import random

import pytest

from support import program

BLOCKS = 400


def reach(starts, edges):
    found, pending = set(starts), list(starts)
    while pending:
        fresh = edges[pending.pop()] - found
        found |= fresh
        pending += fresh
    return found


class Graph:
    """Pointers are (source, target, skew), where a source of None is a root."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.freed = set(chance.sample(range(BLOCKS), BLOCKS // 10))
        density = chance.uniform(0.5, 2)
        sources = [None] * chance.randrange(30) + chance.choices(range(BLOCKS),
                                                                 k=int(BLOCKS * density))
        # Near targets make for many short cycles. Odd skews fit none of Valgrind's heuristics.
        self.pointers = [(source, self.target(source), chance.choice([0, 0, 0, 3, 17]))
                         for source in sources]
        self.classify()

    def target(self, source):
        if source is None or self.chance.random() < 0.2:
            return self.chance.randrange(BLOCKS)
        return (source + self.chance.randint(-3, 3)) % BLOCKS

    def edges(self, starts_only):
        edges = {block: set() for block in [None, *range(BLOCKS)]}
        for source, target, skew in self.pointers:
            if not {source, target} & self.freed and not (starts_only and skew):
                edges[source].add(target)
        return edges

    def classify(self):
        edges = self.edges(starts_only=False)
        seen = reach([None], edges)
        unseen = set(range(BLOCKS)) - self.freed - seen
        below = {block: reach([block], edges) for block in unseen}
        # Of a cycle that nothing else points to, any one member is lost: so they share a size.
        self.sizes = [self.size() for _ in range(BLOCKS)]
        lost = set()
        for block in sorted(unseen):
            above = {other for other in unseen if block in below[other]}
            if above <= below[block]:
                lost.add(min(above))
                self.sizes[block] = self.sizes[min(above)]
        kinds = {"lost": lost, "indirect": unseen - lost,
                 "possible": seen - reach([None], self.edges(starts_only=True))}
        self.expected = {kind: (sum(self.sizes[block] for block in blocks), len(blocks))
                         for kind, blocks in kinds.items()}

    def size(self):
        return self.chance.randrange(96, self.chance.choices([200, 40000, 3000000], [90, 9, 1])[0])

    def script(self):
        chance = self.chance
        lines = [f"block {size} {chance.randrange(100)}" for size in self.sizes]
        # The first and last words of a block, and some between.
        words = [[*chance.sample(range(1, size // 8 - 1), 10), 0, size // 8 - 1]
                 for size in self.sizes]
        for source, target, skew in self.pointers:
            place = (f"root {chance.randrange(100)}" if source is None else
                     f"edge {source} {words[source].pop()}")
            lines.append(f"{place} {target} {skew}")
        return "\n".join(lines + [f"free {block}" for block in self.freed]) + "\n"


@pytest.mark.parametrize("seed", range(40))
def test_kinds_are_as_defined(work, seed):
    graph = Graph(seed)
    options = ["", "walls=off:fill=off"][seed % 2]
    run = work.preload(program("proof/graph"), stdin=graph.script(), options=options)
    summary = run.log.summary
    assert (run.status, summary["errors"]) == (0, 0)
    assert {kind: summary[kind] for kind in graph.expected} == graph.expected
    assert "scan" not in summary, "the scan was partial"
