import json
import os
import re
import shutil
from base64 import b64encode
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import urlencode

import pytest

import mdpkit as mk

BUILD = Path(__file__).parents[2] / "build"  # where .ci/run puts Pyodide and Firefox
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
VIEWPORT = {"width": 1366, "height": 768}
PATIENCE = 120_000  # milliseconds; on a fresh machine the kernels are compiled first


class Client:
    """A running workbench, asked as its page would ask it."""

    def __init__(self, port):
        self.port, self.address = port, f"http://127.0.0.1:{port}/"

    def request(self, method, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port)
        headers = {"content-type": "application/json"} | {name.replace("_", "-"): headers[name] for name in headers}
        connection.request(method, path, body, headers)
        return connection.getresponse()

    def ask(self, route, /, **question):
        last = json.loads(self.request("POST", f"/api/{route}", json.dumps(question)).read().splitlines()[-1])
        if "error" in last:
            raise mk.ModelError(last["error"])
        return last["reply"]

    def upload(self, name, content):
        content = content.encode() if isinstance(content, str) else content
        return self.ask("open", name=name, content=b64encode(content).decode())["model"]


@pytest.fixture(scope="session")
def server():
    pytest.importorskip("starlette", reason="the web extra is not installed")
    from mdpkit.web.local.server import Server, listen

    running = Server({"model": "four-by-three"})
    with listen(0) as listener:
        thread = Thread(target=running.run, args=[[listener]])
        thread.start()
        yield Client(listener.getsockname()[1])
        running.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    api.expect.set_options(timeout=PATIENCE)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, OFFLINE])


class Bench:
    """The page, and the few things that a user does on it again and again."""

    def __init__(self, page, address):
        from playwright.sync_api import expect

        self.page, self.address, self._expect, self.faults = page, address, expect, []

    def open(self, discount=None, **settings):
        self.visit(f"{self.address}#{urlencode(settings | ({'set.discount': discount} if discount else {}))}")
        self.settle()

    def visit(self, address):
        self.page.goto(address)

    def settle(self):
        self.script("new Promise(requestAnimationFrame)")  # by then a job that was asked for has begun
        self.page.wait_for_selector("body[aria-busy=false]")

    def expect(self, selector):
        return self._expect(self.page.locator(selector).first)

    def shows(self, selector, text):
        self.expect(selector).to_contain_text(text)

    def choose(self, name):
        self.page.get_by_role("radio", name=name, exact=True).check()
        self.settle()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def type(self, selector, text):
        self.click(selector)
        self.keys("Control+a", *text, "Enter")
        self.settle()

    def click(self, selector):
        self.page.click(selector)

    def click_cell(self, row, column, shape):
        self.page.mouse.click(*self.cell(row, column, shape))

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def script(self, expression):
        return self.page.evaluate(expression)

    def holds(self, selector, value):
        self.expect(selector).to_have_value(value)

    def upload(self, name, text, encoding="utf-8"):
        with self.page.expect_file_chooser() as chooser:
            self.press("Open…")
        chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode(encoding)})

    def download(self, what, format, folder):
        self.press("Download")
        with self.page.expect_download() as download:
            self.page.get_by_role("group", name=what).get_by_role("button", name=format).click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def cell(self, row, column, shape):
        """The middle of a cell of a grid that fills the board one way or the other."""
        box = self.script("document.querySelector('#boards canvas').getBoundingClientRect().toJSON()")
        size = min(box["height"] / shape[0], box["width"] / shape[1])
        across, down = column + 0.5 - shape[1] / 2, row + 0.5 - shape[0] / 2
        return box["x"] + box["width"] / 2 + across * size, box["y"] + box["height"] / 2 + down * size

    def pixels(self, selector="#boards canvas"):
        return self.page.locator(selector).first.evaluate("canvas => canvas.toDataURL()")


class FirefoxBench(Bench):
    """The part of `Bench` that the tests of keys use, through geckodriver."""

    def __init__(self, driver, address):
        self.driver, self.address = driver, address

    def visit(self, address):
        self.driver.get(address)

    def script(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def _until(self, selector, name, test):
        from selenium.webdriver.support.wait import WebDriverWait

        read = partial(self.script, f"document.querySelector({json.dumps(selector)})?.{name} ?? ''")
        WebDriverWait(self.driver, PATIENCE / 1000, 0.05).until(lambda _: test(read()), selector)

    def settle(self):
        self.script("new Promise(requestAnimationFrame)")
        self._until("body", "ariaBusy", lambda busy: busy == "false")

    def shows(self, selector, text):
        self._until(selector, "textContent", lambda shown: text in shown)

    def holds(self, selector, value):
        self._until(selector, "value", lambda held: held == value)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def click_cell(self, row, column, shape):
        actions = self._actions()
        actions.w3c_actions.pointer_action.move_to_location(*self.cell(row, column, shape)).click()
        actions.perform()

    def keys(self, *keys):
        from selenium.webdriver import Keys

        actions = self._actions()
        for key in keys:
            names = [re.sub("(?<=.)([A-Z])", r"_\1", name).upper() if name[1:] else name for name in key.split("+")]
            *held, pressed = [getattr(Keys, name) if name[1:] else name for name in names]
            for modifier in held:
                actions.key_down(modifier)
            actions.send_keys(pressed)
            for modifier in held:
                actions.key_up(modifier)
        actions.perform()

    def _actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=0)


@pytest.fixture(scope="module")
def firefox():
    webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
    path = os.pathsep.join([str(BUILD / "firefox/bin/FirefoxApp"), str(BUILD / "firefox/bin"), os.environ["PATH"]])
    program, driver = (shutil.which(name, path=path) for name in ("firefox", "geckodriver"))
    if not (program and driver):
        pytest.skip("there is no Firefox with geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    for argument in ("--headless", "--width=1366", "--height=900"):
        options.add_argument(argument)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as running:
        yield running


@contextmanager
def watched(browser, address):
    """A page that cannot reach any other host. Any attempt, and any error that it logs, is kept among its faults."""
    with browser.new_context(viewport=VIEWPORT, locale="en-GB") as context:
        context.set_default_timeout(PATIENCE)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        bench = Bench(context.new_page(), address)
        note = bench.faults.append
        context.on("request", lambda request: request.url.startswith((address, "data:", "blob:")) or note(request.url))
        bench.page.on("console", lambda message: message.type in ("error", "warning") and note(message.text))
        bench.page.on("pageerror", lambda error: note(error.stack))
        yield bench
    assert bench.faults == []


@pytest.fixture(scope="module")
def tab(browser, server):
    """One tab serves all of a module's tests, since opening one costs more than most of them do."""
    with watched(browser, server.address) as bench:
        yield bench


@pytest.fixture
def bench(tab):
    yield tab
    tab.script("sessionStorage.clear()")
    tab.visit("about:blank")  # so that the next test loads the page anew
    if tab.page.viewport_size != VIEWPORT:
        tab.page.set_viewport_size(VIEWPORT)
    faults, tab.faults[:] = list(tab.faults), []
    assert faults == []


@pytest.fixture(params=["chromium", "firefox"])
def each_bench(request, server):
    """The page in each browser."""
    if request.param == "chromium":
        return request.getfixturevalue("bench")
    (driver := request.getfixturevalue("firefox")).get("about:blank")
    return FirefoxBench(driver, server.address)


class PlainFiles(SimpleHTTPRequestHandler):
    """A web host that does not know the newer media types."""

    extensions_map = dict.fromkeys([".wasm", ".mjs"], "application/octet-stream")

    def log_message(self, *_):
        pass


@contextmanager
def hosting(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(PlainFiles, directory=folder)) as host:
        Thread(target=host.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{host.server_port}/"
        host.shutdown()


@pytest.fixture(scope="session")
def host():
    """Gives a context in which a folder is served, at the address that it yields."""
    return hosting


@pytest.fixture(scope="session")
def runtime():
    if not (BUILD / "pyodide").is_dir():
        pytest.skip("there is no Pyodide in build/pyodide")
    return BUILD / "pyodide"


@pytest.fixture(scope="module")
def published(browser, site):
    """One page on the module's `site`, which is served from a subfolder. Starting Python there takes seconds."""
    with hosting(site.parent) as address, watched(browser, f"{address}{site.name}/") as page:
        yield page
