"""Puddle's commands for gdb. Load them with `source PREFIX/share/puddle/puddle-gdb.py`.

This script knows nothing of the heap's layout. It starts the puddle command, which was compiled
with that layout, and reads the program's memory for it. No code runs in the program.
"""
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import IO

import gdb

HERE = Path(__file__).resolve().parent
ADDRESS_MASK = 2**64 - 1
FAULTING_ADDRESS = "$_siginfo._sifields._sigfault.si_addr"
FAULT_SIGNALS = (7, 11)  # SIGBUS and SIGSEGV


def own_file(folder: str, name: str) -> Path:
    """A file that lies beside this script in a build, and in `folder` of an installed tree."""
    for path in (HERE / name, HERE.parent.parent / folder / name):
        if path.is_file():
            return path
    raise gdb.GdbError(f"There is no {name} in {HERE} or {HERE.parent.parent / folder}.")


def evaluate_as_c(expression: str) -> int:
    # In a frame of another language, gdb adds a line that warns of the difference.
    output = gdb.execute(f'with language c -- printf "%lu\\n", {expression}', to_string=True)
    return next(int(line) for line in (output or "").splitlines() if line.isdigit())


def find_anchor() -> int:
    if not gdb.selected_inferior().threads():
        raise gdb.GdbError("There is no process or core file. See `help puddle preload`.")
    try:
        return evaluate_as_c("(unsigned long) &puddle_debugger_anchor")
    except gdb.error:
        raise gdb.GdbError("The program has not loaded libpuddle.so, or gdb cannot find that "
                           "file: see `info sharedlibrary` and `help puddle preload`.") from None


def faulting_address() -> int:
    try:
        # A signal that was sent, rather than caused by an access, has no address.
        if evaluate_as_c("(int) ($_siginfo.si_code > 0) * $_siginfo.si_signo") in FAULT_SIGNALS:
            return evaluate_as_c(f"(unsigned long) {FAULTING_ADDRESS}")
    except gdb.error:
        pass
    raise gdb.GdbError("This thread did not stop at a fault, so give an address.")


def address_of(expression: str) -> int:
    value = gdb.parse_and_eval(expression)
    code = value.type.strip_typedefs().code
    if code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_INT):
        return int(value) & ADDRESS_MASK
    if code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
        if value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR:
            return int(value) & ADDRESS_MASK
    if value.address is None:
        raise gdb.GdbError(f"{expression} is neither an address nor an object in memory.")
    return int(value.address) & ADDRESS_MASK


def symbol_folders() -> list[str]:
    """Where gdb found the program's files, which may have moved since a core was written."""
    names = [objfile.filename for objfile in gdb.objfiles()]
    return sorted({os.path.dirname(os.path.abspath(name)) for name in names
                   if name and os.path.isfile(name)})


def serve_memory(requests: IO[bytes], replies: IO[bytes]) -> bytes:
    """Answers the command's requests, and returns the text that follows them."""
    while (line := requests.readline()).startswith(b"read "):
        address, size = map(int, line.split()[1:])
        try:
            replies.write(b"+" + bytes(gdb.selected_inferior().read_memory(address, size)))
        except gdb.MemoryError:
            replies.write(b"-")
        replies.flush()
    return line + requests.read()


def describe(anchor: int, address: int) -> str:
    command = [str(own_file("bin", "puddle")), "block", str(anchor), str(address),
               *(f"--symbols={folder}" for folder in symbol_folders())]
    # Under `puddle run -- gdb`, the command would otherwise be measured as part of the run.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    with tempfile.TemporaryFile() as complaints:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=complaints, env=environment) as helper:
            assert helper.stdin and helper.stdout
            answer = serve_memory(helper.stdout, helper.stdin)
        if helper.returncode != 0 or not answer:
            complaints.seek(0)
            raise gdb.GdbError(complaints.read().decode(errors="replace").strip()
                               or f"{command[0]} ended without an answer.")
    return answer.decode(errors="replace")


class Block(gdb.Command):
    """Tell which heap block an address belongs to, and who allocated and freed it.
Usage: puddle block [EXPRESSION]

EXPRESSION is a pointer or a number, or any other object, whose address is taken.
Without one, this describes the address at which the thread has just faulted."""

    def __init__(self) -> None:
        super().__init__("puddle block", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        anchor = find_anchor()
        try:
            address = address_of(argument) if argument else faulting_address()
            gdb.write(describe(anchor, address))
        except (gdb.error, OSError) as error:
            raise gdb.GdbError(str(error)) from None


class Preload(gdb.Command):
    """Have `run` and `start` load Puddle into the program.
Usage: puddle preload [OPTIONS]

OPTIONS is a value for PUDDLE_OPTIONS, such as guard=all. This sets gdb's exec-wrapper,
so that the shell which starts the program is not measured. `unset exec-wrapper` undoes it."""

    def __init__(self) -> None:
        super().__init__("puddle preload", gdb.COMMAND_RUNNING, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        library = str(own_file("lib", "libpuddle.so"))
        if set(library) & set(" :$"):
            raise gdb.GdbError(f"LD_PRELOAD cannot name {library}: it has a space, ':' or '$'.")
        options = shlex.quote(f"PUDDLE_OPTIONS={argument}") if argument else ""
        gdb.execute(f"set exec-wrapper env LD_PRELOAD={shlex.quote(library)}"
                    f'"${{LD_PRELOAD:+:$LD_PRELOAD}}" {options}')


class Puddle(gdb.Command):
    """Look into the heap of a program that runs under Puddle."""

    def __init__(self) -> None:
        super().__init__("puddle", gdb.COMMAND_DATA, prefix=True)


Puddle()
Block()
Preload()
