"""A program with its own malloc does not show Puddle when it unloads a plug-in."""
import shutil

import pytest
from support import program
from support.reports import read_json, record

pytestmark = [pytest.mark.native, pytest.mark.names]


def test_a_plugin_is_told_from_one_that_lay_there_before(work):
    plugins = [shutil.copy(program("unwind/plain_plugin.so"), work / name)
               for name in ("one.so", "two.so")]
    report = read_json(work, record(work, program("mapped/own_malloc"), 0, *plugins))
    assert {module["path"] for module in report["modules"]} >= set(map(str, plugins))
