from io import BytesIO

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageSequence

import mdpkit as mk


def frames(animation):
    return [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(BytesIO(animation.gif)))]


def test_sweeps_show_the_iterates_of_value_iteration():
    ax = Figure().add_subplot()
    animation = mk.plot(mk.solve(mk.example("courier")), "sweeps", sweeps=1, ax=ax)
    assert animation.captions == ["sweep 0", "sweep 1"]
    assert [text.get_text() for text in ax.texts][:4] == ["0.780", "−0.100", "0.780", "−0.100"]


def test_sweeps_stop_at_the_answer_and_keep_one_scale(tmp_path):
    corridor = mk.grid([". . . G"] * 2, terminal={"G": 1}, discount=0.5)
    animation = mk.plot(mk.solve(corridor), file=tmp_path / "sweeps.gif")
    first, *later = frames(animation)
    assert (animation.captions[-1], len(later), (tmp_path / "sweeps.gif").read_bytes()) == ("sweep 3", 3, animation.gif)
    assert first[0, 0].tolist() == [255, 255, 255]
    for frame in later:
        assert (frame != first).any()
        assert (frame[:, -90:] == first[:, -90:]).all()  # the colour bar


def test_a_horizon_shows_its_stages_and_limits_an_episode():
    solution = mk.solve(mk.example("bush-taxi").with_start("V"), horizon=2)
    assert mk.plot(solution, "sweeps").captions == [f"decisions left: {left}" for left in range(3)]
    assert mk.plot(solution, "episode").captions == ["step 0, total 0", "step 1, total 1", "step 2, total 2"]


def test_an_episode_has_a_frame_for_each_state():
    solution = mk.solve(mk.grid([". . . G"], step_reward=-1, terminal={"G": 10}, discount=1))
    animation = mk.plot(solution, "episode", start=(0, 1))
    assert (animation.captions[-1], len(frames(animation))) == ("step 2, total 9", 3)
    assert animation._repr_html_().startswith('<img src="data:image/gif;base64,R0lGOD')


def test_an_environment_is_filmed_as_it_draws_itself(monkeypatch):
    pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    animation = mk.plot(mk.Agent("CartPole-v1", seed=0), "episode", max_steps=8)
    assert animation.captions == ["step 0, total 0", "step 4, total 4", "step 8, total 8"]
    first, _, last = frames(animation)
    assert (first[100:] != last[100:]).any()
