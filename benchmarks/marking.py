"""Times the commands for a class, and prints their table in docs/performance.md. It takes the number of students."""

import csv
import random
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

RUNS = 3


def timed(arguments):
    """The seconds on the clock, and of all cores together."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    code = "import sys; from mdpkit.cli import main; sys.exit(main())"
    subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(job, *arguments):
    clock, processor = min(timed(arguments) for _ in range(RUNS))
    print(f"| {job} | {clock:.1f} | {processor:.1f} |", flush=True)


def sit(folder, wrong_share):
    """Responses with random slips. No named mistake explains one, so marking tries them all."""
    chance = random.Random(0)
    with open(folder / "answers.csv", encoding="utf-8") as file:
        _, *answers = csv.reader(file)
    with open(path := folder / "responses.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["variant", "question", "item", "response"])
        for *place, answer, _ in answers:
            slip = chance.uniform(0.1, 1) if chance.random() < wrong_share else 0
            writer.writerow([*place, answer if answer[0].isalpha() else f"{float(answer) + slip:.4f}"])
    return path


def main(count=120):
    print("| job | seconds | processor seconds |\n|---|--:|--:|")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        options = ["--count", count, "--export", "moodle", "qti", "--output", folder]
        report(f"{count} variants of `courier`, with keys and both exports", "variants", "courier", *options)
        report("marking them, all right", "mark", folder, sit(folder, 0))
        report("marking them, with one number in ten wrong", "mark", folder, sit(folder, 0.1))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
