"""Run programs with and without Puddle, and read its log.

    def test_a_leak(work):
        run = work.preload(program("leaks/plain"), 40, options="depth=4")
        assert run.status == 0
        assert run.log.summary["lost"] == (40, 1)
"""
from .log import Error, Frame, Log, Stack
from .workspace import BUILD, COMMAND, EMULATOR, LIBRARY, SOURCE, Run, Workspace, program

__all__ = ["BUILD", "COMMAND", "EMULATOR", "LIBRARY", "SOURCE", "Error", "Frame", "Log", "Run",
           "Stack", "Workspace", "program"]
