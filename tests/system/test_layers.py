"""A folder includes only itself and folders on lower rows: docs/architecture.md."""
import re

from support import SOURCE

ROWS = [["base"], ["os"], ["options"], ["heap", "walls", "trace", "ledger"], ["snapshot"],
        ["text", "suppress"], ["core"], ["scan", "debugger"], ["reporting"], ["process"],
        ["preload", "cli"]]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}

# The command reads what the library recorded, and knows nothing of how the allocator works.
# For gdb it goes through `debugger`, whose headers show nothing of the heap.
HIDDEN_FROM_THE_COMMAND = {"heap", "walls", "core", "scan", "reporting", "process"}


def includes():
    """(file, its folder, the folder that it includes) for each include of the project's own."""
    for top in [SOURCE / "preload", *(SOURCE / "src").iterdir()]:
        for file in top.glob("**/*.[ch]"):
            for folder in re.findall(r'(?m)^\s*#\s*include "([^"/]+)/', file.read_text()):
                yield str(file.relative_to(SOURCE)), top.name, folder


def test_every_folder_has_a_row():
    folders = {path.name for path in (SOURCE / "src").iterdir() if path.is_dir()}
    assert folders | {"preload"} == set(ROW_OF)


def test_includes_point_downward():
    found = list(includes())
    assert len(found) > 100
    assert [(file, other) for file, own, other in found
            if other != own and ROW_OF.get(other, len(ROWS)) >= ROW_OF[own]] == []


def test_the_command_knows_nothing_of_the_allocator():
    assert [(file, other) for file, own, other in includes()
            if own == "cli" and other in HIDDEN_FROM_THE_COMMAND] == []
