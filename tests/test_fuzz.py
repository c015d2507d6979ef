"""Whatever is typed or stored, a reader gives a result or our own error. Model files are in formats/test_bad_files."""

import json
import tomllib
from contextlib import suppress

import numpy as np
import pytest
import tomli_w
from fuzzing import places, values
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit import examples
from mdpkit.cli.options import open_model
from mdpkit.formats.policies import read_policy

COURIER = mk.example("courier")
WORDS = [*"ab dM01-.,;/%e'\"[]{}()=#\n\t\0é²", "up", "nan", "inf", "none", "true", "1e999", "0.5", "**"]
typed = st.lists(st.sampled_from(WORDS), max_size=7).map("".join)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.fixture(autouse=True)
def _interpreted(monkeypatch):
    monkeypatch.setattr("mdpkit.engine.dispatch.WORTH_COMPILING", float("inf"))


def spoil(document, data, odd):
    holder, key = data.draw(st.sampled_from(list(places(document))))
    holder[key] = data.draw(odd)


@pytest.mark.parametrize("model", ["courier", "happy-end", "gambler", "forest", "FrozenLake-v1"])
@given(data=st.data(), text=typed)
def test_any_setting(model, data, text):
    name = data.draw(st.sampled_from([*open_model(model).parameters, "discount", "start", "terminal.M", "a.b", ""]))
    with suppress(mk.ModelError):
        assert open_model(model, [f"{name}={text}"]).start_weights().sum() == pytest.approx(1)


@settings(max_examples=300)
@given(text=st.text("ab M.#S1-\n\t\r右\0", max_size=12))
def test_any_map(text):
    with suppress(mk.ModelError):
        assert np.isfinite(mk.solve(mk.example("courier", map=text, terminal={"M": 1})).values).all()


@settings(max_examples=200)
@given(row=st.integers(0, 4), column=st.integers(0, 2), text=typed, width=st.integers(2, 3))
def test_any_cell_of_a_policy(folder, row, column, text, width):
    cells = [["state", "action", "probability"], *([state, "up", "1"] for state in "abcd")]
    cells[row][column] = text
    (folder / "policy.csv").write_text("\n".join(",".join(line[:width]) for line in cells), "utf-8")
    with suppress(mk.ModelError):
        assert np.isfinite(mk.evaluate(COURIER, read_policy(folder / "policy.csv", COURIER)).values).all()


@pytest.mark.parametrize("name", ["bowl", "courier-q-learning", "harbour", "rice-fields", "sowing", "two-state"])
@settings(max_examples=40)
@given(data=st.data())
def test_any_value_anywhere_in_an_exercise(folder, name, data):
    spoil(document := tomllib.loads(examples.source(name)), data, values | typed)
    (folder / "exercise.toml").write_text(tomli_w.dumps(document), "utf-8")
    with suppress(mk.ModelError):
        assert mk.explain(folder / "exercise.toml").render()


@pytest.mark.parametrize(
    ("env", "algorithm", "options"),
    [(COURIER, "dyna-q", {}), ("CartPole-v1", "sarsa-lambda", {"features": "tiles", "tilings": 2, "bins": 2})],
)
@given(data=st.data())
def test_any_value_anywhere_in_an_agent_s_header(folder, env, algorithm, options, data):
    mk.learn(env, algorithm, steps=5, seed=0, **options).save(path := folder / "agent.npz")
    arrays = dict(np.load(path))
    spoil(header := json.loads(arrays["header"].tobytes()), data, st.none() | values)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header, default=str).encode(), np.uint8)})
    with suppress(mk.ModelError):
        assert "8 steps" in repr(mk.Agent.load(path, None if isinstance(env, str) else env).train(3))
