"""Times the workbench in Chromium, from moving a slider to the new picture: `python benchmarks/workbench.py`."""

import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import mdpkit as mk

TARGET = 100  # milliseconds, on the 30x30 grid
CASES = [(30, "Optimum"), (30, "Value iteration"), (30, "Policy iteration"), (100, "Optimum")]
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


def measure(page, folder):
    list(latencies(page))  # compiling and loading are left out
    print("| grid | view | median | 95th percentile | slowest |\n|---|---|---|---|---|")
    worst = 0
    for side, method in CASES:
        mk.save(maze(side), path := Path(folder, f"maze-{side}.toml"))
        page.set_input_files("#file", path)
        page.wait_for_function("name => document.title.startsWith(name)", arg=path.name)
        page.get_by_role("radio", name=method).check()
        settle(page)
        if method != "Optimum":
            page.get_by_role("button", name="Last step").click()
            settle(page)
        times = sorted(latencies(page))
        figures = statistics.median(times), np.percentile(times, 95), times[-1]
        print(f"| {side}x{side} | {method.lower()} | {' | '.join(f'{figure:.0f} ms' for figure in figures)} |")
        worst = max(worst, figures[1]) if side == 30 else worst
    return worst


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        mk.save(maze(29), first := Path(folder, "warm-up.toml"))
        command = [sys.executable, "-c", "from mdpkit.cli import main; main()", "workbench", str(first)]
        with subprocess.Popen([*command, "--no-browser", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
            try:
                options = ["--disable-background-networking", "--disable-gpu"]
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
                page = browser.new_page(viewport={"width": 1440, "height": 810})
                page.goto(server.stdout.readline().strip())
                settle(page)
                worst = measure(page, folder)
            finally:
                server.send_signal(signal.SIGINT)
    if worst >= TARGET:
        sys.exit(f"The 95th percentile on the 30x30 grid is over the target of {TARGET} ms.")


if __name__ == "__main__":
    main()
