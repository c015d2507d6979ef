"""A student's commands speak the student's language, and the help groups the commands."""

import io
import re
import shlex

import pytest

from mdpkit.cli import GROUPS, main
from mdpkit.words import LANGUAGES

ENGLISH = re.compile(r"\b(the|must|is|not|of|and|has|from|Error|Unknown|See|Step|State)\b|anglais|英文|英語")

MISTAKES = [
    "play",
    "play curier",
    "play zzzzzz",
    "play absent.toml",
    "play Nope-v1",
    "play Pendulum-v1",
    "play CartPole-v1 --hints",
    "play courier extra",
    "play courier --sed 1",
    "play courier --seed x",
    "play courier --seed=-1",
    "play courier --set x",
    "play courier --set succes=1",
    "play courier --set success=2",
    "play courier --set start=z",
    "play courier --discount x",
    "play courier --discount 2",
    "play courier --criterion best",
    "play courier --discount 1 --criterion discounted",
    "play courier --reset low=0",
    "play courier --agent a.npz --optimal",
    "treasure",
    "treasure 0",
    "treasure 9999 --treasure 0,0 --start 1,1",
    "treasure 3 --treasure x",
    "treasure 3 --treasure 3,3",
    "treasure 3 --treasure 0,0 --start x",
    "treasure 3 --treasure 0,0 --start 0,5",
    "treasure 3 --treasure 0,0 --start 0,1 --method best",
    "treasure 3 --plot hunt.doc",
    "cartpole --episodes 0",
    "cartpole --format doc",
    "cartpole --figure curve",
    "cartpole --plot a.png --figure best",
]


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(command, typed=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode()), encoding="utf-8"))
        return main(shlex.split(command)), *capsys.readouterr()

    return run


@pytest.mark.parametrize("command", MISTAKES)
def test_a_usual_mistake_is_named_in_each_language(run, command):
    status, _, english = run(command)
    assert status in (1, 2)
    assert "Error: " in english
    for lang in LANGUAGES[1:]:
        same_status, _, message = run(f"{command} --lang {lang}")
        assert same_status == status
        assert not ENGLISH.search(message), message


def test_a_game_is_played_in_french(run):
    status, game, errors = run("play courier --set start=b --set success=1 --lang=fr", "hot\ng\nhaut\nright\n")
    assert status == 0
    assert errors.startswith("'hot' ne désigne pas une action précise ici.")
    assert re.findall(r"Pas \d\xa0: (\w+)", game) == ["gauche", "haut", "droite"]
    assert "Coups optimaux\xa0: 2 sur 3." in game
    assert game.endswith("Score: 0.8\n")


@pytest.mark.parametrize("model", ["Taxi-v4", "Blackjack-v1", "CartPole-v1", "MountainCar-v0"])
def test_each_described_state_is_translated(run, model):
    for lang in LANGUAGES[1:]:
        status, game, _ = run(f"play {model} --seed 0 --lang {lang}")
        assert status == 0
        assert not ENGLISH.search(game), game


def test_the_help_lists_every_command_under_its_job(run):
    _, text, _ = run("--help")
    listed = re.findall(r"^╭─ (.+?) ─|^│ (\w+)", text, re.MULTILINE)
    expected = [word for title, names in GROUPS.items() for word in (title, *names)]
    assert [title or name for title, name in listed] == [*expected, "Options"]
