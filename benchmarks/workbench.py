"""Times the workbench in Chromium, from moving a slider to the new picture: `python benchmarks/workbench.py`.

With a folder that holds Pyodide and NumPy as its argument, it times a published workbench, and its first picture too.
"""

import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import mdpkit as mk

MDPKIT = [sys.executable, "-c", "from mdpkit.cli import main; main()"]
METHODS = ("Optimum", "Value iteration", "Policy iteration")
# The sides of the grids, and the target for the 95th percentile on the first, in milliseconds.
LOCAL, PUBLISHED = ((30, 100), 100), ((10,), 300)
FIRST_PICTURE, FOLDER = 10, 25  # the targets, in seconds and megabytes
SLIDERS = {
    "discount": [*range(80, 95), *range(96, 101)],
    "failure": range(1, 61, 3),
    "step_reward": range(-100, 0, 5),
}  # in hundredths; no position comes twice, so no reply comes from a cache

# From the slider's event until the frame in which the board was redrawn has been painted.
MOVE = """async ([name, position]) => {
    const slider = document.querySelector(`[name=${name}]`);
    const redrawn = new Promise((resolve) =>
        new MutationObserver(resolve).observe(document.querySelector("#boards figcaption"), { childList: true }));
    const began = performance.now();
    slider.value = position;
    slider.dispatchEvent(new Event("input"));
    await redrawn;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - began;
}"""


def maze(side):
    """A slippery grid with walls on a sixth of its cells, from one corner to the other."""
    walls = np.random.default_rng(0).random((side, side)) < 1 / 6
    walls[:2] = walls[:, :2] = False
    return mk.grid(np.where(walls, "#", "."), 0.8, -0.04, {(0, side - 1): 1}, 0.95, start=(side - 1, 0))


def latencies(page):
    for name, positions in SLIDERS.items():
        for position in positions:
            yield page.evaluate(MOVE, [name, position / 100])
            settle(page)
        page.click("#reset")
        settle(page)


def settle(page):
    page.wait_for_selector("body[aria-busy=false]", timeout=120_000)
    assert page.is_hidden("#fault"), page.inner_text("#fault")


def measure(page, folder, sides, target):
    """Print the table, and give the targets that were missed."""
    print("| grid | view | median | 95th percentile |\n|---|---|--:|--:|")
    missed = []
    for side, method in [(sides[0], method) for method in METHODS] + [(side, METHODS[0]) for side in sides[1:]]:
        mk.save(maze(side), path := Path(folder, f"maze-{side}.toml"))
        page.set_input_files("#file", path)
        page.wait_for_function("name => document.title.startsWith(name)", arg=path.name)
        page.get_by_role("radio", name=method).check()
        settle(page)
        if method != "Optimum":
            page.get_by_role("button", name="Last step").click()
            settle(page)
        times = sorted(latencies(page))
        figures = statistics.median(times), np.percentile(times, 95)
        print(f"| {side}x{side} | {method.lower()} | {' | '.join(f'{figure:.0f} ms' for figure in figures)} |")
        if side == sides[0] and figures[1] >= target:
            missed.append(f"{method} on the {side}x{side} grid is over {target} ms.")
    return missed


@contextmanager
def serving(command, log=None):
    """The address that a server prints first."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as server:
        try:
            yield re.search(r"http://[\d.:]+/", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)


def local(page, folder):
    mk.save(maze(29), first := Path(folder, "warm-up.toml"))
    with serving([*MDPKIT, "workbench", first, "--no-browser", "--port", "0"]) as address:
        page.goto(address)
        settle(page)
        list(latencies(page))  # compiling and loading are left out
        return measure(page, folder, *LOCAL)


def published(page, folder, runtime):
    site, began = Path(folder, "site"), time.perf_counter()
    subprocess.run([*MDPKIT, "publish", "--output", site, "--runtime", runtime], stdout=subprocess.DEVNULL, check=True)
    writing = time.perf_counter() - began
    size = sum(path.stat().st_size for path in site.rglob("*") if path.is_file()) / 1e6
    with serving(
        [sys.executable, "-u", "-m", "http.server", "--bind", "127.0.0.1", "-d", site, "0"], subprocess.DEVNULL
    ) as address:
        began = time.perf_counter()
        page.goto(address)
        page.wait_for_selector("#boards figcaption b", timeout=120_000)
        seconds = time.perf_counter() - began
        print("| `mdpkit publish` | size of the folder | time to the first picture |\n|--:|--:|--:|")
        print(f"| {writing:.1f} s | {size:.1f} MB | {seconds:.1f} s |\n")
        missed = measure(page, folder, *PUBLISHED)
    if size >= FOLDER or seconds >= FIRST_PICTURE:
        missed.append(f"The folder is over {FOLDER} MB, or the first picture over {FIRST_PICTURE} s.")
    return missed


def main(runtime=None):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        options = ["--disable-background-networking", "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        page = browser.new_page(viewport={"width": 1440, "height": 810})
        missed = published(page, folder, runtime) if runtime else local(page, folder)
    if missed:
        sys.exit(" ".join(missed))


if __name__ == "__main__":
    main(*sys.argv[1:])
