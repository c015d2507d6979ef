"""The API reference and the page of limits agree with the code."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

DOCS = Path(__file__).parents[1] / "docs"

# Each limit's constant, and the words that state it.
LIMITS = {
    "models.checks:MAX_ENTRIES": "transitions in a model | {:,}",
    "models.builders.exploration:MAX_STATES": "explores | {:,}",
    "models.builders.exploration:MAX_OUTCOMES": "for one state | {:,}",
    "models.grids.maps:MAX_CELLS": "cells in a grid | {:,}",
    "models.builders.histories:MOST_MOVES": "`happy-end`: {} moves",
    "examples.games:MOST_CAPITAL": "a goal of {:,}",
    "examples.operations:MOST_CARS": "{} cars",
    "examples.operations:MOST_STOCK": "a capacity of {:,}",
    "examples.operations:MOST_AGES": "{:,} ages",
    "formats.documents:MAX_DEPTH": "nested {} levels",
    "formats.spreadsheets.delimited:MAX_ROWS": "GiB and {:,} rows",
    "formats.spreadsheets.headings:HEADER_ROWS": "the first {} rows",
    "formats.spreadsheets.workbook:MAX_CELLS": "{:,} cells in a sheet",
    "formats.spreadsheets.workbook:MAX_ROWS": "writes | {:,} rows",
    "rational:LONGEST": "a number | {:,} characters",
    "planning.criteria:RESCUE_SIZE": "up to {:,} transitions, fractions",
    "planning.run:MAX_STEPS": "iterations | {:,} steps",
    "learning.worlds.environments:MOST_ACTIONS": "at most {:,} in all",
    "learning.observations.features:MOST_AXES": "at most {} axes",
    "worked.model:MOST_PAIRS": "100 and {}",
    "worked.exercise_file:MOST_QUESTIONS": "up to {} questions",
    "worked.topics.policies:MOST_POLICIES": "policy iteration | {}",
    "course.assignment:MOST_STUDENTS": "up to {:,} variants",
    "course.vary:MOST_VALUES": "`[vary]` may have up to {:,} values",
    "descent.objectives:MOST_WEIGHTS": "{} weights",
    "render.terminal:MOST_LISTED": "a model with up to {} states",
    "render.figures.diagram:MOST_NODES": "{} states and actions together",
    "classroom.planners:MOST_SWEEPS": "after {:,} sweeps",
}


def text_of(name):
    return (DOCS / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("module", ["", ".classroom", ".course", ".decisions", ".descent", ".distributed"])
def test_the_api_reference_has_every_public_name(module):
    pages = "".join(page.read_text(encoding="utf-8") for page in (DOCS / "api").glob("*.rst"))
    entries = re.findall(r"^\.\. auto\w+:: ([\w.]+)\.(\w+)", pages, re.MULTILINE)
    listed = [resolve_name(f"{home}:{name}") for home, name in entries]
    public = resolve_name(f"mdpkit{module}")
    missing = [name for name in public.__all__ if getattr(public, name) not in listed]
    assert not missing, "Add a line for each to a page in docs/api"


@pytest.mark.parametrize("constant", LIMITS)
def test_a_limit_is_stated_as_the_code_has_it(constant):
    assert LIMITS[constant].format(resolve_name(f"mdpkit.{constant}")) in text_of("limits.md")
