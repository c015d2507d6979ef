import json
import shutil
from base64 import b64encode
from http.client import HTTPConnection
from threading import Thread
from urllib.parse import urlencode

import pytest

import mdpkit as mk

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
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


@pytest.fixture(scope="module")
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
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


class Bench:
    """The page, and the few things that a user does on it again and again."""

    def __init__(self, page, address):
        from playwright.sync_api import expect

        self.page, self.address, self._expect = page, address, expect

    def open(self, discount=None, **settings):
        self.page.goto(f"{self.address}#{urlencode(settings | ({'set.discount': discount} if discount else {}))}")
        self.settle()

    def settle(self):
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
        self.page.fill(selector, text)
        self.page.press(selector, "Enter")
        self.settle()

    def upload(self, name, text):
        with self.page.expect_file_chooser() as chooser:
            self.press("Open…")
        chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})

    def download(self, what, format, folder):
        self.press("Download")
        with self.page.expect_download() as download:
            self.page.get_by_role("group", name=what).get_by_role("button", name=format).click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def cell(self, row, column, shape):
        """The middle of a cell of a grid that fills the board one way or the other."""
        box = self.page.locator("#boards canvas").first.bounding_box()
        size = min(box["height"] / shape[0], box["width"] / shape[1])
        across, down = column + 0.5 - shape[1] / 2, row + 0.5 - shape[0] / 2
        return box["x"] + box["width"] / 2 + across * size, box["y"] + box["height"] / 2 + down * size

    def pixels(self, selector="#boards canvas"):
        return self.page.locator(selector).first.evaluate("canvas => canvas.toDataURL()")


@pytest.fixture
def bench(browser, server):
    """Fails the test if the page logs an error, or asks for anything that is not on its own server."""
    faults = []
    with browser.new_context(viewport={"width": 1366, "height": 768}, locale="en-GB") as context:
        context.set_default_timeout(PATIENCE)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: server.address in request.url or faults.append(request.url))
        yield Bench(page, server.address)
    assert faults == []
