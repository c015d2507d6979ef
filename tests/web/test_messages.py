"""Errors come in the user's language, and without advice for the command line."""

import re
from base64 import b64encode

import pytest

import mdpkit as mk
from mdpkit.web.messages import in_language, refusal
from mdpkit.words import templates

HEADER = "state,action,next_state,probability,reward\n"
ENGLISH = re.compile(r"\b(the|must|is|not|of|and|has)\b", re.IGNORECASE)


def file(name, text):
    return {"name": name, "content": b64encode(text.encode("cp1252")).decode()}


MISTAKES = [
    ("scene", {"model": "courier", "set": {"discount": "1.5"}}),
    ("scene", {"model": "courier", "set": {"discount": "abc"}}),
    ("scene", {"model": "courier", "set": {"discount": ""}}),
    ("scene", {"model": "courier", "set": {"step_reward": "1/0"}}),
    ("scene", {"model": "courier", "set": {"failure": "2"}}),
    ("scene", {"model": "gambler", "set": {"p": "2"}}),
    ("scene", {"model": "gambler", "set": {"goal": "2.5"}}),
    ("scene", {"model": "gambler", "set": {"goal": "900"}}),
    ("scene", {"model": "car-rental", "set": {"cars": "90"}}),
    ("scene", {"model": "happy-end", "set": {"moves": "90"}}),
    ("scene", {"model": "curier"}),
    ("backup", {"model": "courier", "method": "learning", "seed": 1.5}),
    ("backup", {"model": "courier", "method": "learning", "alpha": "2"}),
    ("backup", {"model": "courier", "method": "learning", "epsilon": "x"}),
    ("backup", {"model": "harbour", "set": {"discount": "1"}, "method": "policy-iteration"}),
    ("solution", {"model": "FrozenLake-v1"}),
    ("paint", {"model": "courier", "brush": "wall", "cells": [*range(6)]}),
    ("paint", {"model": "courier", "brush": "reward", "cells": [0], "reward": "x"}),
    ("resize", {"model": "courier", "rows": 0}),
    ("open", file("a.pdf", "")),
    ("open", file("a.toml", "")),
    ("open", file("a.csv", HEADER + "a,go,b,0.5,1")),
    ("open", file("a.csv", HEADER + "a,go,b,,1")),
    ("open", file("a.csv", "de,choix,vers,chance,gain\na,go,b,1,1")),
    ("open", file("a.csv", "x,y,z\n1,2,3")),
    ("open", file("a.csv", "state,action,next_state,probability,x\na,go,b,1,1")),
    ("open", file("a.csv", HEADER)),
    ("open", file("a.csv", HEADER + "a,go,b,n/a,1")),
    ("open", file("a.csv", HEADER + "a,go,b,1,1\nTotal,,,1,1")),
    ("practice-sheet", {"model": "car-rental"}),
    ("open", file("a.csv", HEADER + "été,go,b,1,1")),
]


@pytest.mark.parametrize(("route", "question"), MISTAKES)
def test_a_usual_mistake_is_named_in_each_language(server, route, question):
    for lang in ("en", "fr", "zh", "ja"):
        with pytest.raises(mk.ModelError) as raised:
            server.ask(route, **question, lang=lang)
        message = str(raised.value)
        assert lang == "en" or not ENGLISH.search(message), message
        assert not re.search(r"--\w|`|mk\.", message)


@pytest.mark.parametrize("key", [key for key in templates("workbench", "en") if key.startswith("error.")])
def test_each_template_is_recognised(key):
    fields = {name: f"<{name}>" for name in re.findall(r"\{(\w+)\}", templates("workbench", "en")[key])}
    message = f"a.csv: {refusal(key.removeprefix('error.'), **fields)}"
    assert in_language(message, "ja") == f"a.csv: {templates('workbench', 'ja')[key].format(**fields)}"


def test_a_sentence_with_no_translation_is_kept_and_said_to_be_in_english():
    message = "a.csv: It is {odd}. Pass --odd 1. Or mend it."
    assert in_language(message, "en") == "a.csv: It is {odd}. Or mend it."
    assert in_language(message, "fr").endswith("en anglais\u00a0: a.csv: It is {odd}. Or mend it.")
