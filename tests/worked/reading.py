"""Reads documents as a person would."""

import re


def lines_of(explanation):
    return [" ".join(line.split()) for line in explanation.render().splitlines()]


def assert_shows(explanation, *expected):
    """The lines appear in this order, where ... stands for anything."""
    remaining = iter(lines_of(explanation))
    for line in expected:
        pattern = re.escape(line).replace(r"\.\.\.\ ", "(.* )?").replace(r"\ \.\.\.", "( .*)?")
        assert any(re.fullmatch(pattern, shown) for shown in remaining), f"{line!r} is missing from:\n{explanation}"
