"""Reads the text of a log or of `puddle report`."""
import re
from dataclasses import dataclass
from typing import Optional

FRAME = re.compile(r"\s+#(?P<number>\d+) (?P<name>.*?) ?"
                   r"\((?:(?P<module>[^()]*)\+0x(?P<offset>[0-9a-f]+)|(?P<kind>python|jit))\)"
                   r"(?P<rest>.*)")
PLACE = re.compile(r"(?P<function>.*) (?P<file>\S+):(?P<line>\d+)")


def parse_fields(line):
    """The key=value words of a line. Numbers become ints, and bytes/blocks a pair of them."""
    def value(text):
        if re.fullmatch(r"\d+/\d+", text):
            return tuple(int(part) for part in text.split("/"))
        return int(text) if re.fullmatch(r"-?\d+", text) else text
    return {key: value(text) for key, text in re.findall(r"(?<!\S)(\w+)=(\S+)", line)}


@dataclass
class Frame:
    number: int
    function: Optional[str]
    file: Optional[str]
    line: Optional[int]
    module: str
    offset: int
    inlined: bool
    kind: str = "native"

    @classmethod
    def parse(cls, text):
        frame = FRAME.fullmatch(text)
        if not frame:
            return None
        name = frame["name"].replace("[inlined]", "").strip()
        place = PLACE.fullmatch(name)
        where = (place["function"], place["file"], int(place["line"])) if place else (
            name or None, None, None)
        return cls(int(frame["number"]), *where, frame["module"] or "",
                   int(frame["offset"] or "0", 16), "[inlined]" in text, frame["kind"] or "native")


@dataclass
class Stack:
    heading: str  # the line above the frames
    frames: list

    @property
    def functions(self):
        return [frame.function for frame in self.frames]


class Passage:
    """Some lines of a log."""

    def __init__(self, text):
        self.text = text

    def __contains__(self, words):
        return words in self.text

    def __repr__(self):
        return self.text

    @property
    def stacks(self):
        stacks, heading = [], ""
        for line in self.text.splitlines():
            frame = Frame.parse(line)
            if not frame:
                heading = line.strip()
                continue
            if heading is not None:
                stacks.append(Stack(heading, []))
                heading = None
            stacks[-1].frames.append(frame)
        return stacks

    def stack(self, words):
        """The first stack whose heading holds `words`."""
        matches = [stack for stack in self.stacks if words in stack.heading]
        assert matches, f"no stack headed {words!r} in:\n{self.text}"
        return matches[0]


class Error(Passage):
    """An `error:` line and the indented lines below it."""

    def __init__(self, text):
        super().__init__(text)
        self.line = text.splitlines()[0]
        self.kind = self.line.split()[1]
        self.fields = parse_fields(self.line)


class Log(Passage):
    @classmethod
    def read(cls, path):
        return cls(path.read_text(errors="surrogateescape"))

    @property
    def sections(self):
        """The log cut after each `summary:` line."""
        return [Log(text) for text in re.findall(r"(?ms).*?^summary: [^\n]*\n", self.text)]

    @property
    def errors(self):
        return [Error(text) for text in re.findall(r"(?m)^error: .*\n(?:[ \t].*\n)*", self.text)]

    @property
    def summaries(self):
        return self._lines("summary")

    @property
    def error(self):
        return self._only("error", self.errors)

    @property
    def summary(self):
        return self._only("summary", self.summaries)

    @property
    def hash(self):
        return self._only("hash", self._lines("hash"))

    def _lines(self, start):
        return [parse_fields(line) for line in re.findall(rf"(?m)^{start}: .*", self.text)]

    def _only(self, start, found):
        assert len(found) == 1, f"{len(found)} '{start}:' lines in:\n{self.text}"
        return found[0]
