"""Records runs of formats/sample and writes reports of them."""
import json

from .workspace import program

LOSER = "lose_blocks_under_a_name_that_tests_may_overwrite"
LOSER_FILE = "file_whose_name_tests_may_overwrite_with_other_bytes.c"
LOST_BYTES = 300
ENTRY_BYTES = 48


def record(work, *argv, folder="run", flags=()):
    """Runs a program under `puddle run` and returns the folder of its snapshots."""
    run = work.puddle("run", "--output", work / folder, *flags, "--", *argv)
    assert (work / folder).is_dir(), run.stderr
    return work / folder


def record_sample(work, entries=1000, *arguments, **how):
    return record(work, program("formats/sample"), entries, *arguments, **how)


def write(work, form, *sources, flags=(), name="report"):
    """Reports on one recording, or on the difference of two, and returns the file."""
    path = work / f"{name}.{form}"
    verb = "report" if len(sources) == 1 else "diff"
    run = work.puddle(verb, "--format", form, "--output", path, *flags, *sources)
    assert run.status == 0, run.stderr
    return path


def read_json(work, *sources):
    return json.loads(write(work, "json", *sources).read_text(encoding="utf-8"))


def renamed_sample(work, function, file, name="sample"):
    """A copy of the sample in which the function that loses blocks, and its file, have any name."""
    binary = program("formats/sample").read_bytes()
    for old, new in ((LOSER.encode(), function), (LOSER_FILE.encode(), file)):
        assert old in binary and len(new) <= len(old)
        binary = binary.replace(old, new.ljust(len(old), b"\0"))
    copy = work / name
    copy.write_bytes(binary)
    copy.chmod(0o755)
    return copy
