"""Parse log lines into objects, through a pipeline of generators, and count them."""
import collections
import re

LINE = re.compile(r"(\d+) (\w+) (/\S+) (\d+)")


class Event:
    def __init__(self, time, method, path, status):
        self.time, self.method, self.status = int(time), method, int(status)
        self.parts = path.split("/")


def lines(count):
    for i in range(count):
        yield f"{i * 37} {'GET' if i % 3 else 'PUT'} /shop/{i % 97}/item/{i % 1009} {200 + i % 5}"


def events(source):
    return (Event(*LINE.match(line).groups()) for line in source)


counts = collections.Counter((event.method, event.parts[2], event.status)
                             for event in events(lines(300000)))
print(len(counts), max(counts.values()))
