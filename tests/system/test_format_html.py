"""The HTML report, used in a headless browser."""
import re

import pytest

from support import program
from support.reports import LOSER, record, record_sample, renamed_sample, write

pytestmark = [pytest.mark.native, pytest.mark.names]


def test_the_verdict_comes_first_and_every_section_has_its_data(work, page):
    page.open(write(work, "html", record_sample(work, 2000)))
    assert page.all("section")[0].get_attribute("id") == "verdict"
    assert page.text("h1") == "300 bytes lost in 3 blocks, 1 error"
    assert page.text(".absent") == ""
    assert page.all("#timeline polygon")
    assert re.search(r"global cache .*\nfill_cache", page.text("#holders .chain"))
    assert "reuse one" in page.text("#advice")
    assert "1 byte at offset 21" in page.text("#errors svg")
    assert "resident" in page.text("#memory").lower()
    assert page.all("#sizes .bar") and page.all("#threads td") and page.all("#puddles canvas")


def test_an_overflow_is_drawn_past_the_end_of_its_block(work, page):
    page.open(write(work, "html", record_sample(work)))
    [block], [damage] = page.all("#errors rect.live"), page.all("#errors rect.damage")
    gap = damage.rect["x"] - block.rect["x"] - block.rect["width"]
    assert gap == pytest.approx(damage.rect["width"], abs=2)  # one byte was skipped, one written


def test_the_flame_graph_follows_the_measure_and_zooms(work, page):
    page.open(write(work, "html", record_sample(work)))
    assert list(page.flames()) == ["all", "main", "lose_marked", LOSER]
    page.click(".tabs button", "At peak")
    assert page.flames()["spike"] == pytest.approx(1000000 / 1048300, abs=0.01)
    page.click(".tabs button", "Calls")
    assert page.flames()["fill_cache"] == pytest.approx(1000 / 6005, abs=0.01)

    page.click(".flames button", "fill_cache")
    assert page.flames() == pytest.approx({"all": 1, "main": 1, "fill_cache": 1}, abs=0.01)
    assert page.site_names() == ["fill_cache"]
    page.click("button", "Zoom out")
    assert "churn" in page.flames()

    page.click("label", "Allocators on top")
    assert list(page.flames())[:3] == ["all", "churn", "main"]


def test_search_marks_frames_and_narrows_the_table(work, page):
    page.open(write(work, "html", record_sample(work)))
    page.click(".tabs button", "Calls")
    assert page.search("CHURN") == "Matched 5,000 (83.3%)"
    assert list(page.flames(".match")) == ["churn"]
    assert page.site_names() == ["churn"]


def test_the_table_sorts_and_opens(work, page):
    page.open(write(work, "html", record_sample(work)))
    assert page.site_names()[0] == LOSER
    page.click("#sites th button", "Calls")
    assert page.site_names()[:3] == ["churn", "fill_cache", LOSER]
    page.click("#sites th button", "Calls")
    assert page.site_names()[-1] == "churn"
    page.click("#sites tbody tr", "fill_cache")
    assert re.search(r"#1\s+main \S*sample\.c:\d+", page.text("#sites .stack"))


def test_grouping_by_mark(work, page):
    page.open(write(work, "html", record_sample(work), flags=["--by-mark"]))
    assert list(page.flames())[:3] == ["all", "[Config/load]", "main"]
    assert re.search(r"(?m)^\[Config/load\] 300 B", page.text("#sites table"))


def test_a_difference_leads_with_growth_and_keeps_sites_that_are_gone(work, page):
    few, many = record_sample(work, 0, folder="a"), record_sample(work, 20, folder="b")
    page.open(write(work, "html", few, many))
    assert page.text("h1") == "Live memory grew by 960 B (+20 blocks)"
    assert list(page.flames()) == ["all", "main", "fill_cache"]

    page.open(write(work, "html", many, few, name="back"))
    assert page.text("h1") == "Live memory shrank by 960 B (-20 blocks)"
    assert list(page.flames()) == ["all", "main", "fill_cache"]
    page.click("#sites tbody tr", "gone")
    assert "fill_cache" in page.text("#sites .stack")


def test_a_difference_is_of_the_measure_that_was_asked_for(work, page):
    few, many = record_sample(work, 0, folder="a"), record_sample(work, 20, folder="b")
    page.open(write(work, "html", few, many, flags=["--measure=calls"]))
    assert page.text("h1") == "Calls grew by 20"
    assert re.match(r"grew\nfill_cache .*\n\+20\n", page.text(".leads"))
    assert list(page.flames()) == ["all", "main", "fill_cache"]

    page.open(write(work, "html", many, few, flags=["--measure=allocated"], name="back"))
    assert page.text("h1") == "Allocated bytes shrank by 960 B"
    assert list(page.flames()) == ["all", "main", "fill_cache"]


def test_a_killed_run_is_shown_as_unfinished(work, page):
    page.open(write(work, "html", record_sample(work, 10, "A", "kill")))
    assert "Unfinished" in page.text("#verdict")
    assert (page.tile("Lost"), page.tile("Live")) == ("not measured", "780 B")
    page.click(".tabs button", "Lost")
    assert page.text("#flame-graph .absent") == "Not measured: there was no leak scan."


def test_a_fast_run_does_not_read_as_clean(work, page):
    page.open(write(work, "html", record_sample(work, flags=["--mode=fast"])))
    assert page.text(".outcome") == "Not fully checked"
    assert "mode=fast" in page.text("#sites .absent")


def test_an_unmeasured_run_shows_no_figures(work, page):
    page.open(write(work, "html", record(work, program("formats/unmeasured"))))
    assert page.text(".outcome") == "Not measured"
    assert page.all(".tile") == []


def test_markup_from_the_host_stays_text(work, page):
    markup = "</script><img src=x onerror=alert(1)><!--"
    sample = renamed_sample(work, f"f{markup}".encode(), b"</script><!--<script><b>\"&amp;.c",
                            name="<i>'\"&lt;")
    page.open(write(work, "html", record(work, sample, 1, markup), flags=["--by-mark"]))
    page.click("#sites tbody tr", "f" + markup)
    page.click(".flames button", "f" + markup)
    page.click("#sites tbody tr", "f" + markup)
    assert page.all("img, b, i") == []
    assert len(page.all("script")) == 2
    assert page.driver.title == "<i>'\"&lt;: Puddle report"
    assert markup in page.all(".command")[0].get_attribute("title")
    assert {f"[{markup}/load]", "f" + markup} <= set(page.flames())
    assert "</script><!--<script><b>\"&amp;.c:3 (<i>'\"&lt;+0x" in page.text("#sites .stack")


def test_many_sites_make_few_elements(work, page):
    run = record(work, program("formats/many_sites"), 15, flags=["--depth=20"])
    page.open(write(work, "html", run))
    assert "32,768 sites" in page.text("#sites .remark")
    page.click("#sites tbody tr", "32,768 stacks")
    assert len(page.all("#sites .branches summary")) == 5
    page.click("#sites .details button", "Show more")
    assert len(page.all("#sites .branches summary")) == 55
    assert page.driver.execute_script("return document.querySelectorAll('*').length") < 5000


def test_a_file_that_is_cut_short_says_so(work, page):
    path = write(work, "html", record_sample(work))
    path.write_bytes(path.read_bytes()[:-200])
    page.open(path)
    assert "cut short" in page.text("main")
