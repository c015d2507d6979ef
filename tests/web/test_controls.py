"""No control that the page offers leads to an error."""

from base64 import b64decode

import pytest

from mdpkit import examples
from mdpkit.web.sources import GYMNASIUM_IDS
from mdpkit.web.variants import Variant

TWO_CHANCES = """discount = 0.9
transitions = [["a", "go", "a", "p", "r"], ["a", "go", "b", "q", 0], ["a", "go", "end", "1 - p - q", 0]]
[parameters]
p = 1
q = 0
r = 1
"""


def controls(server, model, **settings):
    scene = server.ask("scene", model=model, set=settings, method="")
    return {control["name"]: control for control in scene.get("model", {}).get("controls", [])}


@pytest.mark.parametrize("name", [*examples.names(), *GYMNASIUM_IDS])
def test_both_ends_of_every_slider_and_each_switch_give_a_model(server, name):
    for parameter, control in controls(server, name).items():
        if "low" in control:
            assert control["low"] < control["high"]
            positions = [f"{control['low']:g}", f"{control['high']:g}"]
        else:
            positions = control.get("choices", ["true", "false"])
        for position in positions:
            assert len(Variant(name, ((parameter, position),)).mdp.states)


def test_two_sliders_of_a_large_model_can_be_at_their_ends_together(server):
    sliders = controls(server, "car-rental")
    for end in ("low", "high"):
        settings = ("cars", f"{sliders['cars'][end]:g}"), ("most_moved", f"{sliders['most_moved']['high']:g}")
        assert len(Variant("car-rental", settings).mdp.states)


def test_a_probability_runs_as_far_as_the_others_let_it(server):
    model = server.upload("chances.toml", TWO_CHANCES)
    sliders = controls(server, model)
    assert [(sliders[name]["high"], sliders[name]["step"]) for name in "pqr"] == [(1, 0.01), (0, 0.01), (10, 0.1)]
    sliders = controls(server, model, p="0.4", q="0.25")
    assert (sliders["p"]["high"], sliders["q"]["high"]) == (0.75, 0.6)


@pytest.mark.parametrize("name", ["sowing", "bowl", "forest", "FrozenLake-v1"])
def test_every_download_on_offer_can_be_made(server, name):
    offered = server.ask("scene", model=name)["downloads"]
    assert offered["model"]
    for what in ("model", "worksheet", "key"):
        for format in offered[what]:
            assert b64decode(server.ask("download", model=name, what=what, format=format)["content"])


def test_formats_that_cannot_hold_the_model_are_not_offered(server):
    assert server.ask("scene", model="car-rental", method="")["downloads"]["model"] == ["csv", "npz"]


def test_a_slider_that_leaves_a_question_without_an_answer_still_gives_a_working(server):
    reply = server.ask("solution", model="bush-taxi", set={"discount": "1"})
    assert "do not fit these numbers" in reply["note"]
    assert "Question 6.1" in reply["note"]
    assert "<table" in reply["html"]
