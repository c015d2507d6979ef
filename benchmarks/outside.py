"""mdpkit beside Storm's sound methods, on models that others wrote, with every answer held to the published one.

    python benchmarks/outside.py FOLDER [NAME ...] [--every-setting] [--cases FILE]

The models and answers are from the Quantitative Verification Benchmark Set (Hartmanns, Klauck, Parker, Quatmann and
Ruijters, TACAS 2019), under CC-BY 4.0. The set names each model's authors. FOLDER holds its JANI files at any depth: a
clone of github.com/ahartmanns/qcomp will do. The cases are those of FOLDER/cases.json, or else of outside_cases.json.
The solver was not tuned on those of held_out_cases.json.

Storm builds each model, untimed. mdpkit's time starts from plain arrays, so it includes checking the model.
"""

import argparse
import json
import sys
import tarfile
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import stormpy
from apart import measure
from scipy import sparse

import mdpkit as mk
from mdpkit import engine

METHODS = {"topological": "TOPOLOGICAL", "optimistic": "OPTIMISTIC_VALUE_ITERATION", "interval": "INTERVAL_ITERATION"}
TOLERANCE = 1e-6  # of the answer, where that is above 1
REPEATS = 5
LIMIT = 120  # seconds for Storm's first method; each later one is stopped at twice the best so far


class Case:
    """A model that Storm has built, and one question about it."""

    def __init__(self, folder, file, constants, question, answer):
        path = next(Path(folder).rglob(file), None) or sys.exit(f"There is no {file} in {folder}.")
        description, questions = stormpy.parse_jani_model(path, property_filter=[question])
        if constants:
            description, questions = stormpy.instantiate_constants(description, constants, questions)
        self.model, self.question = stormpy.build_model(description, questions), questions[0]
        self.start, self.answer = self.model.initial_states[0], answer
        self.tolerance = TOLERANCE * max(1, abs(answer))
        self.formula = self.question.get_raw_formula()
        self.minimize = "min" in str(self.formula.optimality_type).lower()
        self.is_chance = "Probability" in type(self.formula).__name__

    def storm(self, method):
        environment = stormpy.Environment()
        environment.solver().force_soundness = True
        solver = environment.solver().min_max()
        solver.method = getattr(stormpy.environments.MinMaxMethod, METHODS[method])
        solver.precision, solver.relative_termination_criterion = stormpy.Rational(self.tolerance), False
        return lambda: stormpy.model_checking(self.model, self.question, environment=environment).get_value(self.start)

    def ours(self):
        """The question as a total reward. A chance of reaching the goal is a reward of 1 for entering it."""
        transitions, offsets = self.table()
        goal, avoided = self.ends()
        counts, going_on = np.diff(offsets), ~goal & ~avoided
        rewards = transitions @ goal.astype(float) if self.is_chance else self.rewards(counts)
        rows = np.repeat(going_on, counts)
        arrays = transitions[rows], rewards[rows], np.r_[0, np.cumsum(counts * going_on)]

        def solve():
            mdp = mk.MDP.from_sparse(*arrays, 1, copy=False, minimize=self.minimize)
            return mk.solve(mdp, tolerance=self.tolerance).value(self.start)

        return solve

    def table(self):
        """The matrix and the offsets of the states' rows. A UMB file is the quick way to get arrays out of Storm."""
        options = stormpy.io.UmbExportOptions()
        options.compression = stormpy.io.CompressionMode.NO_COMPRESSION
        with tempfile.NamedTemporaryFile(suffix=".umb") as file:
            stormpy.io.export_to_umb(self.model, file.name, options=options)
            with tarfile.open(file.name) as archive:
                names = "branch-to-probability", "branch-to-target", "choice-to-branches", "state-to-choices"
                chances, *indices = (archive.extractfile(f"{name}.bin").read() for name in names)
        targets, starts, offsets = (np.frombuffer(data, np.int64).copy() for data in indices)
        shape = len(starts) - 1, len(offsets) - 1
        return sparse.csr_array((np.frombuffer(chances).copy(), targets, starts), shape), offsets

    def ends(self):
        """Whether each state is a goal, and whether it must be avoided on the way."""
        path = self.formula.subformula
        if hasattr(path, "right_subformula"):
            goal = self.satisfying(path.right_subformula)
            return goal, ~goal & ~self.satisfying(path.left_subformula)
        return self.satisfying(path.subformula), np.zeros(self.model.nr_states, bool)

    def satisfying(self, formula):
        result = stormpy.model_checking(self.model, stormpy.logic.Property("", formula, set()))
        return np.isin(np.arange(self.model.nr_states), list(result.get_truth_values_vector()))

    def rewards(self, counts):
        if not self.model.reward_models:  # the question counts steps
            return np.ones(counts.sum())
        (paid,) = self.model.reward_models.values()
        assert not paid.has_transition_rewards, "rewards on branches are not read"
        of_states = np.repeat(paid.state_rewards, counts) if paid.has_state_rewards else 0
        return of_states + np.array(paid.state_action_rewards if paid.has_state_action_rewards else 0.0)

    def is_right(self, value):
        return abs(value - self.answer) <= self.tolerance


def compare(name, case, methods):
    """Print a row of the table, and give Storm's time over mdpkit's."""
    solve = case.ours()
    mine = measure(lambda: solve, solve, REPEATS, LIMIT)
    assert mine, f"mdpkit did not answer {name}"
    assert case.is_right(mine.result), f"mdpkit answers {mine.result} to {name}, not {case.answer}"
    times = {}
    for method in methods:
        limit = min([LIMIT, *(2 * seconds + 0.1 for seconds in times.values())])
        theirs = measure(lambda method=method: case.storm(method), lambda: None, REPEATS, limit)
        if theirs and case.is_right(theirs.result):
            times[method] = theirs.seconds
    assert times, f"Storm did not give the published answer to {name} in time"
    best = min(times, key=times.get)
    ratio = times[best] / mine.seconds
    cells = f"`{name}`", f"{case.model.nr_states:,}", f"{mine.seconds:.3f} s", best, f"{times[best]:.3f} s"
    print(f"| {' | '.join(cells)} | **{ratio:.1f}** |", flush=True)
    return ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the set's folder")
    parser.add_argument("names", nargs="*", help="run only the cases whose names begin so")
    parser.add_argument("--every-setting", action="store_true", help="try all three methods, not only topological")
    parser.add_argument("--cases", type=Path, help="another list of cases")
    options = parser.parse_args()
    engine.expect(10**9)  # or a small case would warm up interpreted, and compile while it is timed
    own = options.folder / "cases.json"
    usual = own if own.exists() else Path(__file__).with_name("outside_cases.json")
    cases = json.loads((options.cases or usual).read_text())
    names = [name for name in cases if name.startswith(tuple(options.names or [""]))]
    if not names:
        parser.error(f"the cases are {', '.join(cases)}")
    methods = list(METHODS) if options.every_setting else ["topological"]
    print("| case | states | mdpkit | Storm's best method | its time | ratio |\n|---|--:|--:|---|--:|--:|")
    ratios = [compare(name, Case(options.folder, **cases[name]), methods) for name in names]
    lost = sum(ratio < 1 for ratio in ratios)
    print(f"Geometric mean {geometric_mean(ratios):.1f}; least {min(ratios):.2f}; Storm is faster on {lost}")


if __name__ == "__main__":
    main()
