import re
from html import unescape

import pytest

import mdpkit as mk
from mdpkit.descent import Descent, LeastSquares

PICTURE = '<img src="data:image/'


def words_of(thing):
    return unescape(re.sub(r"<[^>]*>", " ", thing._repr_html_())).split()


def test_a_model_and_its_solution_show_a_figure_and_their_numbers():
    mdp = mk.example("courier")
    solution = mk.solve(mdp)
    assert PICTURE in mdp._repr_html_()
    assert PICTURE in solution._repr_html_()
    assert "a right M 0.8 1" in " ".join(words_of(mdp))
    assert "a 0.9280 right" in " ".join(words_of(solution))


def test_a_large_model_shows_only_its_first_rows():
    mdp = mk.grid((60, 60), 0.8, -1, {(0, 0): 0}, 0.5)
    assert mdp._repr_html_().count("<tr>") == mk.solve(mdp)._repr_html_().count("<tr>") == 31


def test_labels_stay_text():
    mdp = mk.MDP.from_transitions([("<script>", "$5 or $6", '"><b>', 1, 1)], 0.9)
    for html in (mdp._repr_html_(), mk.solve(mdp)._repr_html_()):
        assert "&lt;script&gt;" in html
        assert not re.search(r'<script|"><b>"|\$[^<]', html)


def test_an_agent_shows_how_it_stands_against_the_optimum_even_untrained():
    agent = mk.Agent(mk.example("twelve-cells"), seed=0)
    assert agent._repr_html_().count(PICTURE) == 1
    html = agent.train(2000)._repr_html_()
    assert (html.count(PICTURE), "(optimum 0.373852)" in html) == (2, True)


@pytest.mark.parametrize(
    ("make", "word"),
    [
        (lambda: mk.Decision({"sow": [8, -4], "wait": [5, 3]}, {"rain": 0.6, "dry": 0.4}), "sow"),
        (lambda: Descent(LeastSquares([[1, 2]]), 0.25), "descent"),
        (lambda: mk.sensitivity(mk.example("bush-taxi")), "leave"),
        (lambda: mk.compare(mk.example("courier"), ["sarsa"], steps=200, seeds=2, score_episodes=2), "sarsa"),
    ],
)
def test_other_results_show_themselves(make, word):
    assert word in words_of(make())
