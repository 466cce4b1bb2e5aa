"""Drives the HTML report in a headless browser: Chromium, or Firefox if PUDDLE_BROWSER says so."""
import os
import shutil

import pytest

IS_FIREFOX = os.environ.get("PUDDLE_BROWSER") == "firefox"

CHROMIUM_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                  "--disable-background-networking", "--disable-component-update", "--disable-sync",
                  "--disable-dev-shm-usage"]


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, choices=""):
        self.driver.get("about:blank")
        self.driver.get(path.as_uri() + choices)
        self.settle()

    def open_in_frame(self, path, width, scheme="light"):
        """A frame has any width and colour scheme in any browser, which a window has not."""
        outer = path.with_name("outer.html")
        outer.write_text(f'<iframe src="{path.name}" style="border: 0; width: {width}px; '
                         f'height: 800px; color-scheme: {scheme}"></iframe>')
        self.open(outer)
        self.driver.switch_to.frame(0)
        self.settle()

    def change_scheme(self, scheme):
        self.driver.switch_to.default_content()
        self.run("document.querySelector('iframe').style.colorScheme = arguments[0]", scheme)
        self.driver.switch_to.frame(0)

    def settle(self):
        """The timeline is drawn once the page has been laid out."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, selector):
        return "\n".join(element.text for element in self.all(selector))

    def find(self, selector, words):
        element = next(element for element in self.all(selector) if words in element.text)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def click(self, selector, words):
        element = self.find(selector, words)
        # Firefox's driver cannot click a table's row, only its cells.
        (element.find_element("tag name", "td") if element.tag_name == "tr" else element).click()
        self.settle()

    def search(self, words):
        self.run("""const box = document.querySelector('input[type=search]');
                    box.value = arguments[0];
                    box.dispatchEvent(new Event('input'));""", words)
        self.driver.execute_async_script("""const [words, done] = arguments;
            const look = () => new URLSearchParams(location.hash.slice(1)).get('search') === words
                ? done() : setTimeout(look, 20);
            look();""", words)
        return self.text(".found")

    def measure(self):
        return self.text(".tabs [aria-pressed=true]")

    def flames(self, kind=""):
        """The width of each frame in the flame graph, as a share of the whole."""
        whole = self.all(".flames")[0].rect["width"]
        return {box.get_attribute("aria-label"): box.rect["width"] / whole
                for box in self.all(f".flames button{kind}")}

    def site_names(self):
        return [name.text for name in self.all("#sites td.text .headline code")]

    def tile(self, title):
        [tile] = [tile.text for tile in self.all(".tile") if tile.text.startswith(title + "\n")]
        return tile.splitlines()[1]


def start_browser():
    from selenium import webdriver  # here, so that a run that skips these tests does not need it
    if IS_FIREFOX:
        options = webdriver.FirefoxOptions()
        options.binary_location = shutil.which("firefox-esr")
        options.add_argument("--headless")
        service = webdriver.firefox.service.Service(shutil.which("geckodriver"),
                                                    log_path=os.devnull)
        return webdriver.Firefox(service=service, options=options)
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    return webdriver.Chrome(service=service, options=options)


@pytest.fixture(scope="module")
def driver():
    with start_browser() as browser:
        browser.set_window_size(1300, 1000)
        yield browser


@pytest.fixture
def page(driver):
    """In Chromium, any script error fails the test, and so does any request that the page tries."""
    yield Page(driver)
    driver.switch_to.default_content()
    assert IS_FIREFOX or driver.get_log("browser") == []
