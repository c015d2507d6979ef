"""A worksheet's givens determine its answers: a reader who has only the printed sheet builds the same model."""

import re
from fractions import Fraction as F
from itertools import product

import pytest
from worked.reading import assert_shows, lines_of

import mdpkit as mk
from mdpkit import examples
from mdpkit.words import LANGUAGES, templates

STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1), "↑": (-1, 0), "↓": (1, 0), "←": (0, -1)}
STEPS["→"] = (0, 1)
NUMBER, LABEL = r"([-+]?\d+(?:[./]\d+)?)", r"\(\d+, \d+\)|[^\s,]+"


class Sheet:
    """The statement of an English worksheet. Every reader gives {(state, action): {(next state, reward): chance}}."""

    def __init__(self, problem, **options):
        self.printed = mk.explain(problem, "optimum", blank=True, **options).render().partition("Optimal values and")[0]
        self.text = " ".join(self.printed.split())

    def numbers(self, sentence):
        return [F(found) for found in re.search(re.escape(sentence).replace("N", NUMBER), self.text).groups()]

    def board(self):
        """{(row, column): [what its first line says, and its second]}"""
        cells = {}
        for row, band in enumerate(re.split(r"├.*┤", self.printed)):
            lines = [line.split("│")[1:-1] for line in band.splitlines() if "│" in line]
            for column, cell in enumerate(zip(*lines, strict=True)):
                if "▒" not in cell[0]:
                    cells[row, column] = [*map(str.strip, cell), ""]
        return cells

    def table(self):
        model, pair = {}, None
        for line in self.printed.partition("next state")[2].splitlines()[2:]:
            if not line.strip():
                break
            *named, successor, chance, reward = re.split(r"\s{2,}", line.strip())
            pair = tuple(named) or pair
            model.setdefault(pair, {})[successor, F(reward)] = F(chance)
        return model

    def grid(self, states):
        """The usual rules of a grid, and then the moves that are listed as exceptions."""
        cells = self.board()
        names = {cell: name if name in states else name.split()[-1] for cell, (name, *_) in cells.items()}
        names = {cell: name if name in states else str(cell) for cell, name in names.items()}
        listed = re.search(r"The actions are: (.*?)\.", self.text)[1].split(", ")
        moves = {move.split()[0]: STEPS[move.split()[-1].strip("()")] for move in listed}
        ends = re.findall(LABEL, "".join(re.findall(r"that end an episode: (.*?)\. ", self.text)))
        sure = "Every move goes as intended" in self.text
        ahead, aside = (1, 0) if sure else self.numbers("probability N, and to each side with probability N")
        (usual,) = self.numbers("pays N unless the map shows another reward")
        paid = {cell: F(lines[1] or usual) for cell, lines in cells.items()}
        on_entry, model = "Entering a cell" in self.text, {}
        for cell, (move, (down, right)) in product(cells, moves.items()):
            if names[cell] in ends:
                model |= {} if on_entry else {(names[cell], "exit"): {("end", paid[cell]): 1}}
                continue
            outcomes = model[names[cell], move] = {}
            for (rows, columns), chance in [((down, right), ahead), ((right, down), aside), ((-right, -down), aside)]:
                reached = (cell[0] + rows, cell[1] + columns)
                reached = reached if reached in cells else cell
                outcome = names[reached], paid[reached if on_entry else cell]
                if chance:
                    outcomes[outcome] = outcomes.get(outcome, 0) + chance
        return model | self.table()

    def sure_moves(self, rule):
        """`rule(cell, its name, target)` gives the next cell and the reward. G is an end."""
        cells = self.board()
        moved = {
            (str(cell), move): rule(cell, cells[cell][0], (cell[0] + STEPS[move][0], cell[1] + STEPS[move][1]))
            for cell, move in product(cells, ["up", "down", "left", "right"])
            if cells[cell][0] != "G"
        }
        return {pair: {(str(reached), reward): 1} for pair, (reached, reward) in moved.items()}


def model_of(mdp):
    model = {}
    for state, action, successor, chance, reward in mdp.transitions(exact=True):
        model.setdefault((str(state), str(action)), {})[str(successor), reward] = chance
    return model


def built(name):
    return mk.MDP.from_gymnasium(name, 0.9) if "-v" in name else mk.example(name)


@pytest.mark.parametrize(
    "name",
    [
        *("courier", "courier-q-learning", "four-by-three", "gridworld-4x4", "harbour", "treasure", "twelve-cells"),
        *("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1"),
    ],
)
def test_the_rules_of_a_grid(name):
    mdp = built(name)
    sheet = Sheet(mdp if "-v" in name else name)
    assert sheet.grid({*map(str, mdp.states)}) == model_of(mdp)
    assert sheet.numbers("The discount is γ = N") == [F(str(mdp.discount))]
    assert ("next state" in sheet.text) == (name == "CliffWalking-v1")


@pytest.mark.parametrize("name", ["bush-taxi", "forest", "happy-end", "inventory", "random-walk", "two-state"])
def test_a_table_of_transitions(name):
    assert Sheet(name).table() == model_of(mk.example(name))


def test_the_cliff():
    sheet = Sheet("cliff-walking")
    cells = sheet.board()
    (step,), (fall,) = sheet.numbers("as intended and pays N"), sheet.numbers("pays N instead and leads back to S")
    start = next(cell for cell in cells if cells[cell][0] == "S")

    def rule(cell, _, target):
        target = target if target in cells else cell
        return (start, fall) if cells[target][0] == "C" else (target, step)

    assert sheet.sure_moves(rule) == model_of(mk.example("cliff-walking"))


def test_the_jumps():
    sheet = Sheet("gridworld-5x5")
    cells, (bump, other) = sheet.board(), sheet.numbers("stays put and pays N, and every other move pays N")

    def rule(cell, name, target):
        if name in ("A", "B"):
            reward, row, column = sheet.numbers(f"move from {name} pays N and leads to (N, N)")
            return (int(row), int(column)), reward
        return (target, other) if target in cells else (cell, bump)

    assert sheet.sure_moves(rule) == model_of(mk.example("gridworld-5x5"))


def test_the_wind():
    sheet = Sheet("windy-gridworld")
    cells, wind = sheet.board(), sheet.numbers(f"it is {', '.join('N' * 10)} cells")

    def rule(cell, _, target):
        row, column = target[0] - wind[cell[1]], target[1]
        return min(cells, key=lambda near: abs(near[0] - row) + abs(near[1] - column)), *sheet.numbers("move pays N")

    assert sheet.sure_moves(rule) == model_of(mk.example("windy-gridworld"))


def test_the_gambler():
    sheet = Sheet("gambler", changes={"goal": 20, "p": 0.25})
    (won,), (goal, prize) = sheet.numbers("won with probability N"), sheet.numbers("Reaching N pays N")
    model = {
        (str(capital), str(stake)): {
            (str(capital + stake), prize * (capital + stake == goal)): won,
            (str(capital - stake), 0): 1 - won,
        }
        for capital in range(1, int(goal))
        for stake in range(1, min(capital, int(goal) - capital) + 1)
    }
    assert model == model_of(mk.example("gambler", goal=20, p=0.25))


@pytest.mark.parametrize("name", [name for name in examples.names() if name not in examples.files()])
def test_every_parameter_of_an_example_shows_on_its_sheet(name):
    mdp = mk.example(name, **({"cars": 2, "most_moved": 1} if name == "car-rental" else {}))

    def sheet(model, lang="en"):
        state = next(state for state in model.states if model.actions(state))
        return mk.explain(model, "model", states=[state], blank=True, lang=lang).render()

    assert "too large" not in sheet(mdp)
    assert not any(re.search("[{}]", sheet(mdp, lang)) for lang in LANGUAGES)
    for parameter, value in mdp.parameters.items():
        if isinstance(value, int | float):
            changed = not value if isinstance(value, bool) else value + 1 if isinstance(value, int) else value / 2
            assert sheet(mdp.with_parameters(**{parameter: changed})) != sheet(mdp), parameter


def test_rules_belong_to_examples():
    ruled = [key.removeprefix("rules.") for key in templates("documents", "en") if key.startswith("rules.")]
    assert all(any(key.startswith(name) for name in examples.names()) for key in ruled)
    assert "The deal gives the dealer one card" in " ".join(lines_of(mk.explain("blackjack", "model")))


def test_a_model_too_large_to_state_says_so_and_lists_the_states_shown():
    mdp = mk.MDP.from_transitions([(state, "go", state + 1, 1, -1) for state in range(700)], 1)
    sheet = Sheet(mdp, states=[3])
    assert "too large to state" in sheet.text
    assert sheet.table() == {("3", "go"): {("4", -1): 1}}


@pytest.mark.parametrize("show", ["backup", "equations"])
def test_values_to_back_up_from_are_on_the_sheet(show):
    assert_shows(mk.explain("courier", show, values={"b": 0.25, "c": 0.5}, states="c", blank=True), "V 0.25 0.5")


def test_the_courier_is_given_the_optimal_values_and_asked_for_the_policy():
    key = mk.explain("courier")
    assert_shows(key.worksheet(), "V 0.9280 0.7161 0.9280 0.3578", "V 0.2482 -1.9349 0.2482 -1.5100")
    assert "Why do a and c have the same value?" in key.worksheet().render()
    assert "Q*" not in key.worksheet().render()
    asked = {answer["item"]: answer["answer"] for answer in key.answers() if answer["question"] == "3.5"}
    assert asked["π(d)"] == "right"
    assert not any("*" in item for item in asked)


def test_a_learner_is_not_shown_the_probabilities():
    for show in (None, "sarsa"):
        assert not re.search(r"0\.8|with probability", mk.explain("courier-q-learning", show, blank=True).render())


def test_always_up_is_one_sentence():
    assert len(lines_of(mk.explain("happy-end"))) < 70
    assert_shows(mk.explain("happy-end", blank=True), "Wherever there is a choice, the policy π takes “up”.")


@pytest.mark.parametrize(("name", "topic", "words"), [("courier", "model", "+1"), ("sowing", "payoffs", "millet")])
def test_a_topic_of_the_statement_is_shown_once(name, topic, words):
    assert mk.explain(name, topic).render().count(words) == 1


@pytest.mark.parametrize("blank", [False, True])
@pytest.mark.parametrize("columns", [12, 40])
def test_a_wide_grid_fits_the_page_with_every_cell(columns, blank):
    corridor = mk.grid((2, columns), 0.8, -1, {(0, 0): 0}, 0.9)
    document = mk.explain(corridor, "optimum", blank=blank)
    drawn = [line for line in document.render().splitlines() if "│" in line]
    assert max(map(len, drawn)) <= 100
    assert all("".join(drawn).count(f"(1, {column})") == 2 for column in range(columns))
    assert max(spec.count("c") for spec in re.findall(r"tabular\}\{([|c]+)", document.render("latex"))) <= 13
