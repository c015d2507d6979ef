from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from PIL import Image

import mdpkit as mk
from mdpkit.descent import Descent, LeastSquares, Quadratic
from mdpkit.render.figures import picture, words
from mdpkit.render.figures.drawing.colours import Scale
from mdpkit.render.figures.drawing.palette import BEST, SERIES
from mdpkit.render.figures.drawing.placement import place

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a missing glyph, or a layout that collapses
pyplot.switch_backend("agg")


def drawn(thing, kind=None, **options):
    ax = Figure().add_subplot()
    assert mk.plot(thing, kind, ax=ax, **options) is ax
    ax.figure.savefig(BytesIO(), format="png", dpi=30)
    return ax


def texts(ax):
    return [text.get_text() for text in ax.texts]


def cell_texts(ax):
    """{(row, column): what is written there}."""
    cells = {}
    for text in ax.texts:
        x, y = text.get_position()
        cells.setdefault((round(y), round(x)), set()).add(text.get_text())
    return cells


def arrows(ax):
    """{(row, column): the moves that its arrows show}."""
    found = {}
    for shapes in (each for each in ax.collections if isinstance(each, PolyCollection)):
        for tip in (path.vertices[0] for path in shapes.get_paths() if len(path.vertices) == 4):
            across, down = np.sign((tip - tip.round()).round(6))
            move = {(0, -1): "up", (0, 1): "down", (-1, 0): "left", (1, 0): "right"}[across, down]
            found.setdefault((round(tip[1]), round(tip[0])), set()).add(move)
    return found


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def solved(name, **options):
    return mk.solve(mk.example(name), **options)


def test_a_grid_shows_each_name_value_and_move_in_its_own_cell():
    ax = drawn(solved("courier"))
    assert cell_texts(ax) == {
        (0, 0): {"a", "0.928"},
        (0, 1): {"M", "+1"},
        (1, 0): {"b", "0.716"},
        (1, 1): {"c", "0.928"},
        (2, 0): {"d", "0.358"},
        (2, 1): {"H", "−1"},
    }
    assert arrows(ax) == {(0, 0): {"right"}, (1, 0): {"up"}, (1, 1): {"up"}, (2, 0): {"up"}}


@pytest.mark.parametrize("exact", [False, True])
def test_ties_get_an_arrow_each(exact):
    assert arrows(drawn(solved("harbour", exact=exact)))[0, 0] == {"down", "right"}


def test_an_evaluated_policy_shows_its_own_moves_and_not_the_greedy_ones():
    mdp = mk.example("courier")
    assert set(map(frozenset, arrows(drawn(mk.evaluate(mdp, dict.fromkeys("abcd", "left")))).values())) == {
        frozenset({"left"})
    }


def test_q_triangles_hold_the_action_values_with_the_best_in_bold():
    solution = solved("courier")
    ax = drawn(solution, "q", digits=2)
    assert cell_texts(ax)[0, 0] == {f"{q:.2f}" for q in solution.q("a").values()}
    (bold,) = (text for text in ax.texts if text.get_weight() == "bold" and max(text.get_position()) < 0.5)
    assert (bold.get_text(), bold.get_position()[0] > 0) == ("0.93", True)


def test_the_path_runs_from_the_start_or_from_the_state_asked_for():
    def path(**options):
        lines = drawn(solved("twelve-cells"), **options).lines
        return [(round(y), round(x)) for x, y in lines[0].get_xydata()] if lines else None

    assert path() == [(2, 0), (1, 0), (0, 0), (0, 1), (0, 2), (0, 3)]
    assert path(path=(1, 2)) == [(1, 2), (0, 2), (0, 3)]
    assert path(path=False) is None


def test_a_cliff_shows_what_a_fall_costs_and_not_the_value_of_standing_on_it():
    cells = cell_texts(drawn(mk.solve(mk.MDP.from_gymnasium("CliffWalking-v1", 1))))
    assert (cells[3, 0], cells[3, 5], cells[3, 11]) == ({"S", "−13"}, {"C", "−100"}, {"G", "−1"})


def test_costs_stay_costs_and_infinities_are_written():
    mdp = mk.grid([". . G # ."], step_reward=2, terminal={"G": 0}, discount=1, minimize=True)
    cells = cell_texts(drawn(mk.solve(mdp)))
    assert (cells[0, 0], cells[0, 1], cells[0, 4]) == ({"2"}, {"0"}, {"∞"})


def test_good_is_blue_for_rewards_and_for_costs():
    for sign in (1, -1):
        bad, good, endless = Scale((-1, 1), sign).colours(sign * np.array([-1, 1, np.inf]))
        assert good[2] > good[0]
        assert bad[0] > bad[2]
        assert "#{:02x}{:02x}{:02x}".format(*(255 * endless[:3]).round().astype(int)) == BEST


def test_a_large_grid_is_one_image_with_a_few_arrows_that_point_to_the_goal():
    ax = drawn(mk.solve(mk.grid((70, 70), 1, -1, {(69, 0): 0}, 0.99)))
    (field,) = (each for each in ax.collections if isinstance(each, Quiver))
    assert (len(ax.images), len(ax.texts), field.N) == (1, 0, 24 * 24)
    assert max(field.U.max(), field.V.max()) < 0  # left, and down the page


def test_values_that_crowd_at_one_end_still_differ_in_colour():
    plain, stretched = Scale((-20, 0), 1), Scale((-20, 0), 1, crowd=-20)
    assert np.ptp(plain.norm([-19.999, -19.9])) < 0.01
    assert np.ptp(stretched.norm([-19.999, -19.9])) > 0.25


def test_a_diagram_names_every_state_action_probability_and_reward():
    expected = ["V", "B", "wait", "+1", "leave", "0.9", "0.1", "work", "+2", "0.8", "0.2", "return", "+0.5"]
    assert sorted(texts(drawn(mk.example("bush-taxi")))) == sorted(expected)
    assert {"14.9", "16.7"} < set(texts(drawn(solved("bush-taxi"))))


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)).filter(lambda edge: edge[0] != edge[1]), max_size=14))
@settings(max_examples=20)
def test_nodes_never_overlap_and_edges_join_their_own_nodes(edges):
    halves = np.column_stack([np.linspace(1, 4, 9), np.ones(9)])
    centres, routes, _ = place(halves, np.array(edges, int).reshape(-1, 2), {})
    overlaps = (abs(centres[:, None] - centres) < halves[:, None] + halves).all(axis=2)
    assert overlaps.sum() == 9
    for ends, route in zip(edges, routes, strict=True):
        assert (abs(route[[0, -1]] - centres[list(ends)]) < halves[list(ends)] + 2).all()


def test_one_coordinate_gives_a_line_of_values_and_a_dot_for_each_best_action():
    solution = mk.solve(mk.example("gambler", goal=20))
    values, policy = drawn(solution).figure.axes
    assert values.lines[0].get_xydata().tolist() == [[state, solution.value(state)] for state in range(1, 20)]
    dots = {tuple(dot) for line in policy.lines for dot in line.get_xydata().tolist()}
    assert dots == {(state, stake) for state in range(1, 20) for stake in solution.best_actions(state)}


def test_two_coordinates_go_across_and_up_and_a_third_makes_layers():
    solution = solved("blackjack")
    ax = drawn(solution, "policy", coordinates=lambda state: state[1::-1] if state[2:] == (False,) else None)
    assert (ax.get_xlim(), ax.get_ylim(), legend(ax)) == ((0.5, 10.5), (11.5, 21.5), ["hit", "stick"])
    hits = (ax.images[0].get_array()[..., :3] == list(bytes.fromhex(SERIES[0][1:]))).all(axis=2)
    assert hits.tolist() == [
        [solution.action((mine, up, False)) == "hit" for up in range(1, 11)] for mine in range(12, 22)
    ]
    layers = drawn(solution, "values", labels=["sum", "dealer", "ace"]).figure.axes
    assert [layer.get_title("right") for layer in layers] == ["ace = 0", "ace = 1"]


def test_where_all_states_have_one_gain_their_biases_are_shown():
    assert {"bias (reward per step 1.636)", "−1.49", "0.33"} < set(
        texts(drawn(solved("bush-taxi", criterion="average")))
    )


def test_convergence_plots_the_recorded_bounds():
    runs = [solved("courier", method=method) for method in ("value-iteration", "policy-iteration")]
    ax = drawn(runs)
    assert (ax.get_yscale(), legend(ax)) == ("log", ["value-iteration", "policy-iteration"])
    assert ax.lines[0].get_xydata().tolist() == [list(point) for point in runs[0].history]


def test_a_learning_curve_has_its_interval_and_the_optimum():
    agent = mk.learn(mk.example("twelve-cells"), steps=4000, seed=0)
    ax = drawn(agent)
    assert legend(ax) == ["q-learning", "optimum 0.3739"]
    means, band = ax.lines[0].get_ydata(), ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.min() < means.min() < agent.curve.returns.mean() < means.max() < band.max()
    assert cell_texts(drawn(agent, "grid", digits=2))[0, 2] == {f"{agent.value((0, 2)):.2f}"}


@pytest.mark.parametrize("features", [None, lambda state: 15 - state])
def test_an_agents_values_are_drawn_in_the_cells_that_they_belong_to(features):
    agent = mk.learn("FrozenLake-v1", steps=5000, seed=0, **({"features": features} if features else {}))
    assert agent.value(14) > 0
    assert cell_texts(drawn(agent, "grid", digits=4))[3, 2] == {f"{agent.value(14):.4f}"}


def test_a_comparison_has_a_curve_for_each_algorithm():
    comparison = mk.compare(mk.example("courier"), ["q-learning", "sarsa"], steps=300, seeds=2, score_episodes=2)
    ax = drawn(comparison)
    assert legend(ax) == ["q-learning", "sarsa"]
    assert ax.lines[1].get_ydata().tolist() == comparison["sarsa"].curve.iqm.tolist()


def test_a_decision_marks_only_its_true_thresholds():
    decision = mk.Decision({"risk": [8, -4], "wait": [5, 3], "safe": [6, 2]}, {"rain": 0.6, "dry": 0.4})
    ax = drawn(decision, lang="fr")
    assert (texts(ax), legend(ax)) == (["0,5", "0,75"], ["risk", "wait", "safe", "a priori 0,6"])
    assert "0,2" in [label.get_text() for label in ax.get_xticklabels()]


@pytest.mark.parametrize(
    ("descent", "points"),
    [
        (Descent(LeastSquares([[1, 2]]), 0.25, steps=2), [[0, 4], [1, 1], [1.5, 0.25]]),
        (Descent(Quadratic([[1, 0], [0, 4]]), 0.2, [2, 1], 2), [[2, 1], [1.2, -0.6], [0.72, 0.36]]),
        (Descent(Quadratic(np.eye(3).tolist()), 0.25, [2, 2, 2], 2), [[0, 12], [1, 3], [2, 0.75]]),
    ],
)
def test_a_descent_passes_through_its_steps(descent, points):
    assert points in [line.get_xydata().tolist() for line in drawn(descent).lines]


def test_a_sensitivity_has_a_column_between_each_two_thresholds():
    ax = drawn(mk.sensitivity(mk.example("bush-taxi"), "discount"))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "0.5882", "0.9999"]
    assert texts(ax)[:2] == ["wait", "leave"]


@pytest.mark.parametrize(("rival", "written"), [(Fraction(1, 3), "1/3"), (Fraction(23100, 17), "1359")])
def test_a_threshold_is_a_fraction_only_if_that_is_short(rival, written):
    mdp = mk.MDP.from_transitions([("a", "stay", "a", 1, 0), ("a", "rival", "a", 1, rival)], discount=0.5)
    ax = drawn(mk.sensitivity(mdp, action="stay"))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["−∞", written, "∞"]


@pytest.mark.parametrize("kind", ["diagram", "values", "policy"])
@pytest.mark.parametrize("format", ["png", "svg", "pdf"])
def test_labels_stay_text(kind, format):
    odd = [r"$\frac$", "_a & <b>", "two\nlines\0", "x" * 500, ""]  # the first is an error to mathtext
    mdp = mk.MDP.from_transitions([(state, state, "end", 1, n) for n, state in enumerate(odd)], 0.9)
    assert len(picture(mk.solve(mdp), format, kind, title=odd[0])) > 1000


@pytest.mark.parametrize("lang", ["zh", "ja"])
def test_chinese_and_japanese_have_their_glyphs(lang):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(words.warnings, "warn", lambda *_, **__: pytest.skip("no CJK font is installed"))
        words.Words(lang, {}).font("价")
    mdp = mk.MDP.from_transitions([("城市", "等待", "ひらがな", 1, 1), ("ひらがな", "働く", "城市", 1, 0)], 0.9)
    for kind in ("diagram", "values", "policy"):
        assert picture(mk.solve(mdp), "pdf", kind, lang=lang).startswith(b"%PDF")


@pytest.mark.parametrize(
    ("values", "written"),
    [
        ([0.9281, -0.0001], ["0.928", "0.000"]),
        ([-14, -3.0000001], ["−14", "−3"]),
        ([1000.12, 1000.47], ["1000.1", "1000.5"]),
        ([2.5e9, np.inf], ["2.5e9", "∞"]),
        ([3e-7, np.nan], ["3e−7", "?"]),
    ],
)
def test_numbers_have_the_decimals_that_tell_them_apart(values, written):
    assert list(map(words.Words("en", {}).formatter(np.array(values)), values)) == written


@pytest.mark.parametrize("format", ["png", "svg", "pdf"])
def test_a_figure_is_the_same_file_each_time_from_any_thread(format):
    solution = solved("courier")
    with ThreadPoolExecutor(2) as threads:
        assert len(set(threads.map(picture, [solution] * 2, [format] * 2))) == 1


def test_only_a_figure_for_the_screen_goes_to_pyplot(tmp_path):
    pyplot.close("all")  # the manual's examples leave theirs open
    solution = solved("courier")
    mk.plot(solution, file=tmp_path / "courier.PNG")
    with pytest.raises(mk.ModelError, match="no state 'z'"):
        mk.plot(solution, path="z")
    assert (pyplot.get_fignums(), Image.open(tmp_path / "courier.PNG").format) == ([], "PNG")
    assert mk.plot(solution).figure is pyplot.gcf()
    pyplot.close()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "gird"}, "Did you mean 'grid'"),
        ({"kind": "grid"}, "not a grid"),
        ({"kind": "curve"}, "A solution has no figure 'curve'"),
        ({"kind": "a.png"}, "say file='a.png'"),
        ({"digit": 2}, "Did you mean 'digits'"),
        ({"digits": -1}, "digits must be"),
        ({"lang": "de"}, "Unknown language"),
        ({"ax": 3}, "ax must be"),
        ({"coordinates": str}, "coordinates must give"),
        ({"file": "a.jpg"}, "must end in .png"),
        ({"file": "nowhere/a.png"}, "no folder"),
        ({"file": "a.png", "kind": "sweeps"}, "needs a .gif"),
        ({"file": "kept.png", "kind": "q"}, "not a grid"),
    ],
)
def test_a_slip_gets_a_clear_error_and_harms_no_file(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.png").write_text("kept")
    with pytest.raises(mk.ModelError, match=message):
        mk.plot(solved("bush-taxi"), **arguments)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


LABELS = [lambda n: n, str, lambda n: f"s{n}", lambda n: (n // 2, n % 2), lambda n: Fraction(n, 3)]
QUESTIONS = [{}, {"criterion": "total"}, {"criterion": "average"}, {"horizon": 0}, {"horizon": 2}, {"exact": True}]
MOVES = st.tuples(st.integers(0, 4), st.integers(0, 2), st.integers(0, 5), st.sampled_from([0, 1, -1, 1e-9, 3e12]))


@given(
    st.lists(MOVES, min_size=1, max_size=8, unique_by=lambda move: move[:2]),
    st.sampled_from(LABELS),
    st.sampled_from(QUESTIONS),
    st.sampled_from([None, "diagram", "coordinates", "policy"]),
    st.booleans(),
)
@settings(max_examples=40)
def test_any_small_solution_can_be_drawn(moves, label, question, kind, minimize):
    rows = [(label(state), label(action), label(after), 1, reward) for state, action, after, reward in moves]
    ax = drawn(mk.solve(mk.MDP.from_transitions(rows, 0.9, minimize=minimize), **question), kind)
    assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


def test_the_numbers_of_the_problem_are_written_in_full():
    rows = [("s", "fix", "s", 0.9995, 1250.5), ("s", "fix", "end", 0.0005, 1250.5)]
    ax = drawn(mk.MDP.from_transitions(rows, minimize=True), lang="fr")
    assert {"coût 1250,5", "0,9995", "0,0005"} <= set(texts(ax))


def test_the_sensitivity_of_a_model_with_no_discount_marks_no_current_value():
    rows = [("a", "wait", "b", 1, 0), ("a", "take", "end", 1, 1), ("b", "take", "end", 1, 3)]
    assert texts(drawn(mk.sensitivity(mk.MDP.from_transitions(rows)))) == ["take", "wait"]


def test_a_move_that_has_no_arrow_is_named():
    windy = mk.example("windy-gridworld", stay=True, discount=0.9)
    result = mk.sensitivity(windy, action="stay", between=(-2, 0), most=1)
    assert any("stay" in text for text in texts(drawn(result)))
    key = repr(mk.explain(windy, "optimum", states=[(6, 6)], q_values=False))
    assert "stay" in key[key.rindex("┌") :]


@pytest.mark.parametrize("kind", ["iterates", "policies", "sweeps"])
def test_soft_values_are_not_drawn_as_the_limit_of_ordinary_sweeps(kind):
    with pytest.raises(mk.ModelError, match="does not show the soft maximum"):
        drawn(mk.solve(mk.example("courier"), logit=1), kind)
