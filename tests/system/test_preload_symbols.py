"""What libpuddle.so offers to a program, and what it asks of one."""
import re
import subprocess

from support import LIBRARY, SOURCE


def readelf(*flags):
    return subprocess.check_output(["readelf", "--wide", *flags, LIBRARY], text=True)


def dynamic_symbols(defined):
    rows = re.findall(r"(?m) (?:GLOBAL|WEAK) +\w+ +(?:\[.*\] +)?(\w+) ([\w.]+)",
                      readelf("--dyn-syms"))
    return {name for section, name in rows if (section != "UND") == defined}


def listed(name):
    text = (SOURCE / "tests/system/inputs" / name).read_text()
    return set(re.sub(r"#.*", "", text).split())


def test_exports_are_the_listed_ones_and_the_header():
    header = (SOURCE / "include/puddle.h").read_text()
    declared = set(re.findall(r"(?m)^PUDDLE_API [^(]*\b(puddle_\w+)\(", header))
    assert "puddle_reserve" in declared
    assert dynamic_symbols(defined=True) == listed("exports.txt") | declared


def test_imports_are_among_those_known_not_to_allocate():
    imports = dynamic_symbols(defined=False)
    assert "__errno_location" in imports
    assert imports - listed("imports.txt") == set()


def test_it_needs_only_glibc():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", readelf("--dynamic"))
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.match(r"(libc|libdl|libpthread)\.|ld-", name)] == []


def test_nothing_is_resolved_lazily_inside_malloc():
    assert "NOW" in readelf("--dynamic")
    assert not re.search(r"TLSDESC|DTPMOD", readelf("--relocs"))


def test_it_does_not_make_the_stack_executable():
    assert re.search(r"GNU_STACK.* RW  ", readelf("--program-headers"))


def test_every_system_call_is_in_the_manual():
    about_the_programs_calls = {"call_shape.c", "interruption.c", "signal_frame.c"}
    sources = [path for path in (SOURCE / "src").glob("*/*.c")
               if path.parent.name != "cli" and path.name not in about_the_programs_calls]
    made = {name for path in sources for name in re.findall(r"\bSYS_(\w+)", path.read_text())}
    manual = (SOURCE / "docs/footprint.md").read_text().partition("## System calls")[2]
    assert "mmap" in made and made - set(re.findall(r"`(\w+)`", manual)) == set()
