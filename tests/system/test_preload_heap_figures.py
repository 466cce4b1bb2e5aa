"""mallinfo, malloc_stats and malloc_trim answer for Puddle's heap as glibc's do for its own."""
import re

import pytest

from support import program
from support.host import both_modes, real_kernel


@real_kernel
@both_modes
@pytest.mark.parametrize("case", ["figures_agree", "trimming_gives_memory_back"])
def test_as_under_glibc(work, case, mode):
    plain = work.run(program("runtimes/heap_figures"), case)
    run = work.preload(program("runtimes/heap_figures"), case, options=f"mode={mode}")
    assert (plain.status, run.status, run.log.errors) == (0, 0, []), plain.stderr + run.stderr
    assert re.sub(r" +\d+", "", run.stderr) == re.sub(r" +\d+", "", plain.stderr)
    for most in re.findall(r"max mmap regions = +(\d+)", run.stderr):
        assert int(most) >= 2  # the old block is held until the new one is there
