"""Leaks blocks from Python code of many shapes, and prints where Python says that each came from.

Usage: shapes.py CASE. Each line of the output is a block's size and its frames, innermost first.
"""
import ctypes
import itertools
import os
import sys
import threading
import weakref

libc = ctypes.CDLL(None)  # its calls give up the GIL
malloc = libc.malloc
malloc.restype = None
sizes = itertools.count(70001)


def size():
    """A size that no other block has."""
    frame, stack = sys._getframe(1), []
    while frame:
        stack.append([frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    chosen = next(sizes)
    os.write(1, f"{[chosen, stack]!a}\n".encode())
    return chosen


def leak():
    malloc(size())


def lines():
    for _ in range(20):  # enough for the interpreter to specialise the code
        leak()
        leak()
        [leak() for _ in range(2)]
        (leak
         ())


def through_native_code():
    class Thing:
        def __init__(self):
            sorted([1, 2], key=lambda _: leak() or 0)

        @property
        def part(self):
            return leak()

        def __del__(self):
            leak()

    for _ in range(20):
        Thing().part
        compare = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: leak() or 0)
        libc.qsort(ctypes.create_string_buffer(2), 2, 1, compare)


def generators():
    def inner():
        try:
            while True:
                yield leak()
        finally:
            leak()

    def outer():
        try:
            yield from inner()
        except KeyError:
            yield leak()

    async def leaf():
        leak()

    async def root():
        await leaf()

    for _ in range(5):
        generator = outer()
        next(generator)
        list(itertools.islice(generator, 2))
        generator.throw(KeyError)
        list(root().__await__())


def reused_code():
    """Each code object is freed before the next, which is as large, and so takes its address."""
    for turn in range(100, 160):
        scope = {"malloc": malloc, "size": size}
        gap = "\n" * (turn % 2)
        exec(compile(f"def f{turn // 4}():\n{gap} malloc(size())", f"{turn // 2}.py", "exec"), scope)
        function = scope.pop(f"f{turn // 4}")
        for _ in range(2):
            function()
        del function


def dying_code():
    """The callback runs while the code of the frame that has just returned is being destroyed."""
    for _ in range(5):
        scope = {}
        exec("def brief(): pass", scope)
        watch = weakref.ref(scope["brief"].__code__, lambda _: malloc(70000))
        scope.pop("brief")()
        assert watch() is None
        leak()


def odd_names():
    class Name(str):
        pass

    for name, file in [("größe", "é.py"), ("名前", "文.py"), ("f", "🙂.py"), ("g", Name("sub.py"))]:
        exec(compile(f"def {name}(): leak()\n{name}()", file, "exec"), {"leak": leak})
    exec(compile("\n" * 70000 + "leak()", "long.py", "exec"), {"leak": leak})


def recursion(depth=300):
    return recursion(depth - 1) if depth else malloc(80000)


def threads():
    started = [threading.Thread(target=target) for target in [lines, generators, reused_code] * 3]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def forked():
    def fork():
        lines()
        if os.fork() == 0:
            lines()
            reused_code()
            os._exit(0)
        os.wait()

    thread = threading.Thread(target=fork)
    thread.start()
    thread.join()


def finalizing():
    class Late:
        def __del__(self):
            assert sys.is_finalizing()
            leak()

    global late
    late = Late()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
