"""Finding one's way in the HTML report: processes, links, the address, and other screens."""
import re

import pytest

from support import program
from support.command import eventually
from support.reports import LOSER, read_json, record, record_sample, write

pytestmark = [pytest.mark.native, pytest.mark.names]

ENTER_KEY = "\ue007"  # as WebDriver spells it
FINDINGS = program("reports/findings")


def test_choosing_a_process_changes_the_whole_page(work, page):
    script = '"$0" 10 | "$0" 20 | "$1" leaks_and_errors'
    run = record(work, "sh", "-c", script, program("formats/sample"), FINDINGS)
    page.open(write(work, "html", run))
    assert len(page.all("select")) == 1
    assert (page.tile("Errors"), page.tile("Lost")) == ("9", "1.58 KiB")

    page.click("option", "sample 20")
    assert page.text("h1") == "300 bytes lost in 3 blocks, 1 error"
    assert len(page.all("#errors .error")) == 1
    assert page.flames()[LOSER] == pytest.approx(1, abs=0.01)
    assert re.search(r"fill_cache \S+\s+0 B 960 B", page.text("#sites tbody"))
    assert re.match(r"960 B\nglobal cache .*\nfill_cache.*\n960 B in 20", page.text(".held"))
    assert "small_head" not in page.text("main")

    page.driver.back()
    page.click("#processes a", "findings")
    assert page.tile("Errors") == "7"
    assert page.site_names()[0] == "small_head"
    assert "fill_cache" not in page.text("main")


def test_the_view_survives_a_reload_and_back_undoes_a_step(work, page):
    path = write(work, "html", record_sample(work))
    page.open(path)
    page.click(".tabs button", "Calls")
    page.click(".flames button", "churn")
    page.search("ch")
    page.search("chur")

    def view():
        zoomed = page.all(".flames .zoomed")[0].get_attribute("aria-label")
        return page.measure(), zoomed, page.all("[type=search]")[0].get_property("value")

    shared = "#" + page.driver.current_url.partition("#")[2]
    page.driver.refresh()
    assert view() == ("Calls", "churn", "chur")
    for earlier in (("Calls", "churn", ""), ("Calls", "all", ""), ("Lost", "all", "")):
        page.driver.back()
        assert view() == earlier
    page.open(path, shared)
    assert view() == ("Calls", "churn", "chur")

    page.open(path, "#process=9&measure=none&zoom=x.y&narrow=-1&only=z&at=nowhere")
    page.click("#sites a", "Show all")
    assert view() == ("Lost", "all", "")


def test_the_page_opens_on_the_measure_that_tells_most(work, page):
    page.open(write(work, "html", record_sample(work), flags=["--measure", "temporary"]))
    assert page.measure() == "Temporary"
    page.open(write(work, "html", record(work, FINDINGS, "many_stacks", folder="clean")))
    assert (page.text(".outcome"), page.measure()) == ("Clean", "At peak")


def test_every_finding_is_reached_from_the_verdict(work, page):
    page.open(write(work, "html", record(work, FINDINGS, "leaks_and_errors")))
    leads = [lead.text.split("\n")[:2] for lead in page.all(".leads > details > summary")]
    assert [(tag, place.split()[0]) for tag, place in leads] == [
        ("lost", "small_head"), ("lost cycle", "cycle_start"), ("lost", "lose_3"),
        ("lost", "lose_2"), ("lost", "lose_1"), ("indirect", "large_tail"),
        ("indirect", "cycle_end")]
    page.click(".leads summary", "4.9 KiB (16 B direct) in 2 blocks")
    assert "large_tail" in page.text(".owned")

    lines = re.findall(r"findings\.c:\d+", page.text(".leads > a"))
    assert len(set(lines)) == 7
    for line in reversed(lines):
        page.click(".leads > a", line)
        assert line in page.text(".error.target")
        assert page.run("const box = document.querySelector('.target').getBoundingClientRect();"
                        "return box.top >= 0 && box.top < innerHeight")


def test_a_row_opens_into_its_callers_and_their_stacks(work, page):
    page.open(write(work, "html", record(work, FINDINGS, "many_stacks")))
    assert page.site_names() == ["grow", "make_table", "add_node"]
    page.click("#sites tbody tr", "1,280 stacks")
    assert re.fullmatch(r"from load \S+\s*1,024 stacks\s1,000 KiB\n"
                        r"from reload \S+\s*256 stacks\s250 KiB",
                        page.text(".branches summary"))
    page.click(".branches summary", "reload")
    page.click(".branches .branches summary", "stack")
    assert "reload" in page.text("#sites .stack")


def test_growth_leads_where_nothing_is_lost(work, page):
    page.open(write(work, "html", record(work, program("reports/trends"), "growth_for_long")))
    assert page.text(".outcome") == "Growing"
    assert page.text("h1").startswith("Still growing")
    assert page.text(".leads summary").startswith("growing\nrequest trends.c")
    assert page.measure() == "Growing"


def test_growth_that_python_frees_at_exit_leads_too(work, page):
    code = """\
import time
cache = []
def hoard(): cache.append(bytes(100000))
for _ in range(200): hoard(); time.sleep(0.02)"""
    page.open(write(work, "html", record(work, "/usr/bin/python3", "-S", "-c", code,
                                         flags=["--keep-sites", "1"])))
    assert page.text(".leads summary").startswith("growing\nhoard")


def test_a_band_or_its_legend_shows_its_stacks(work, page):
    page.open(write(work, "html", record_sample(work)))
    page.click("#timeline .legend a", "fill_cache")
    assert page.site_names() == ["fill_cache"]
    assert "fill_cache" in page.text("#sites .stack")
    page.run("document.querySelector('#timeline polygon').dispatchEvent(new Event('click'))")
    [band] = page.all("#timeline .legend a code")[:1]
    assert page.site_names() == [band.text]
    page.click("#timeline .legend a", "other sites")
    assert "overrun" in page.site_names() and "fill_cache" not in page.site_names()


def test_a_hatched_box_shows_its_stacks(work, page):
    page.open(write(work, "html", record_sample(work)), "#measure=calls")
    [box] = page.all(".flames .narrow")
    page.run("arguments[0].click()", box)
    assert set(page.site_names()) == {LOSER, "spike", "overrun"}
    assert page.flames()[LOSER] == pytest.approx(3 / 5, abs=0.01)
    assert LOSER in page.text("#sites .stack")


def test_search_knows_allocators_headlines_and_ids(work, page):
    run = record_sample(work)
    [site] = [site for site in read_json(work, run)["sites"]
              if site["headline"].startswith("churn") and site["allocations"]]
    page.open(write(work, "html", run), "#measure=calls")
    assert page.search("malloc") == "Matched 5,005 (83.3%)"
    for words in (site["headline"], site["headline"] + ", from main sample.c:57", site["id"][:6]):
        assert page.search(words) == "Matched 5,000 (83.3%)"
        assert page.site_names() == ["churn"]


def test_the_zoom_and_the_focus_stay(work, page):
    page.open(write(work, "html", record_sample(work)), "#measure=calls")
    page.find(".flames button", "fill_cache").send_keys(ENTER_KEY)
    assert page.site_names() == ["fill_cache"]
    assert page.driver.switch_to.active_element.get_attribute("aria-label") == "fill_cache"
    for measure in ("Lost", "Live"):  # nothing is lost there, which does not end the zoom
        page.click(".tabs button", measure)
        assert page.driver.switch_to.active_element.text == measure
    assert list(page.flames()) == ["all", "main", "fill_cache"]


def test_a_narrow_window_cuts_nothing_off(work, page):
    page.open_in_frame(write(work, "html", record_sample(work)), 390)
    assert page.run("return document.documentElement.scrollWidth") <= 390
    assert page.run("""return [...document.querySelectorAll(
        '.leads .headline, .leads .figure, #sites td, #timeline svg, #timeline text')]
        .filter(part => {
            const box = part.getBoundingClientRect();
            return box.left < 0 || box.right > 390 ||
                part.matches('td') && part.scrollWidth > part.clientWidth;
        }).map(part => part.textContent)""") == []
    for lead in page.all(".leads > a, .leads summary"):
        [name, figure] = lead.find_elements("css selector", ".headline, .figure")
        assert re.search(r"\.c:\d+$", name.text)
        assert name.rect["y"] + name.rect["height"] <= figure.rect["y"] + 1


def test_the_puddle_map_follows_the_colour_scheme(work, page):
    def picture():
        return page.run("return document.querySelector('#puddles canvas').toDataURL()")

    path = write(work, "html", record_sample(work))
    page.open_in_frame(path, 800, "dark")
    dark = picture()
    page.driver.switch_to.default_content()
    page.open_in_frame(path, 800, "light")
    assert picture() != dark
    page.change_scheme("dark")
    eventually(lambda: picture() == dark)
