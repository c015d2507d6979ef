"""A saved policy answers as its solution does."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mdpkit as mk
from mdpkit.cli import main


def lattice(width):
    n, states = width * width, [(x, y) for x in range(width) for y in range(width)]
    rewards = np.array([(x > y, 0.5) for x, y in states], float).ravel()
    moves = sparse.eye_array(n, format="csr")[np.arange(n).repeat(2)]
    return mk.MDP.from_sparse(moves, rewards, np.arange(0, 2 * n + 1, 2), 0.5, states=states).with_axes("x", "y")


def saved(solution, tmp_path):
    solution.save(tmp_path / "policy.npz")
    return mk.load_policy(tmp_path / "policy.npz")


@pytest.mark.parametrize("name", ["courier", "four-by-three", "gambler", "FrozenLake-v1"])
def test_it_answers_as_the_solution(name, tmp_path):
    mdp = (mk.MDP.from_gymnasium(name) if "-v" in name else mk.example(name)).with_discount(0.9)
    for solution in (mk.solve(mdp), mk.evaluate(mdp, "uniform"), mk.solve(mdp, horizon=3)):
        policy = saved(solution, tmp_path)
        assert (
            policy.actions(list(mdp.states)) == [policy.action(state) for state in mdp.states] == list(solution.policy)
        )
        assert all(policy.probabilities(state) == solution.action_probabilities(state) for state in mdp.states)
        assert mk.evaluate(mdp, policy).values == pytest.approx(solution.values)
    assert policy.at(1).actions(list(mdp.states)) == list(solution.at(1).policy)


def test_batches_and_unknown_states(tmp_path):
    policy = saved(mk.solve(lattice(60)), tmp_path)
    assert (tmp_path / "policy.npz").stat().st_size < 3000
    frame = pd.DataFrame({"id": ["p", "q"], "y": [1, 2], "x": [2, 1]})
    for batch in (
        [(2, 1), (1, 2)],
        np.array([[2.0, 1], [1, 2]]),
        frame,
        pd.Series(["(2, 1)", "1,2"]),
        {"state": [(2, 1), (1, 2)]},
    ):
        assert list(policy.actions(batch)) == [0, 1]
    assert policy.actions([]) == []
    for batch in ([(2, 1), (0, 60)], np.array([[2, 1], [0, 60]]), frame.assign(x=[2, 0], y=[1, 60])):
        with pytest.raises(mk.ModelError, match=r"Item 2: The policy has no state \(0, 60\)"):
            policy.actions(batch)
    for state in ((0.5, 1), 3, "here", (1, (2, 3))):
        with pytest.raises(mk.ModelError, match="has no state"):
            policy.action(state)


def test_a_file_of_version_1_loads_without_a_solver():
    path = Path(__file__).with_name("policy-v1.npz")
    code = (
        f"import sys, mdpkit; policy = mdpkit.load_policy({str(path)!r})\n"
        "assert policy.actions([(1, 0), (0, 1)]) == [0, 1] and policy.horizon == 2\n"
        "assert not {'numba', 'scipy', 'mdpkit.planning'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_other_and_damaged_files_are_refused(tmp_path):
    solution, path = mk.solve(lattice(3)), tmp_path / "policy.npz"
    with pytest.raises(mk.ModelError, match=r"not \.csv"):
        solution.save(tmp_path / "policy.csv")
    solution.save(path)
    with pytest.raises(mk.ModelError, match="a policy, not a model"):
        mk.load(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(mk.ModelError, match="damaged"):
        mk.load_policy(path)
    np.savez(path, mdpkit_policy_version=np.array(2))
    with pytest.raises(mk.ModelError, match="has version 2"):
        mk.load_policy(path)
    mk.save(solution.mdp, path)
    with pytest.raises(mk.ModelError, match="not a policy file"):
        mk.load_policy(path)


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    mk.solve(lattice(3)).save("policy.npz")
    Path("today.csv").write_text("id;y;x\n007;1;2\n\n=q;2;1\n")
    assert main(["act", "policy.npz", "today.csv"]) == 0
    assert capsys.readouterr().out == 'id,state,action\n007,"(2, 1)",0\n\'=q,"(1, 2)",1\n'
    Path("today.csv").write_text("y;x\n1;2\n2;7\n")
    assert main(["act", "policy.npz", "today.csv"]) == 1
    assert "Row 3: The policy has no state" in capsys.readouterr().err
    assert main(["solve", "courier", "--save", "policy.npz"]) == 0
    assert main(["evaluate", "courier", "--policy", "policy.npz"]) == 0
    assert "The policy is optimal" in capsys.readouterr().out
