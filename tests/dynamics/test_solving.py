import pickle

import cloudpickle
import pytest
from dynamics.rule_models import ring, saver, shop

import mdpkit as mk
from mdpkit.dynamics import following, model, sizes, solving
from mdpkit.learning.worlds.tasks import checksum

METHODS = ["auto", "value-iteration", "gauss-seidel", "policy-iteration", "modified-policy-iteration"]
QUESTIONS = [{}, {"criterion": "average"}, {"horizon": 5}]


def assert_agree(found, expected):
    assert list(found.mdp.states) == list(expected.mdp.states)
    assert abs(found.values - expected.values).max() <= found.error_bound + expected.error_bound


def test_python_writes_out_what_from_transitions_does(build):
    rules = shop()
    mdp = build("python", **rules)
    states = [(stock, due) for stock in range(7) for due in range(4)]
    rows = [(s, a, *outcome) for s in states for a in range(4) for outcome in rules["step"](s, a) if outcome[1]]
    assert_agree(mk.solve(mdp), mk.solve(mk.MDP.from_transitions(rows, 0.9, states=states), exact=True))
    assert mdp.axes == ("stock", "due")


@pytest.mark.parametrize("way", ["stored", "rules", "trusted"])
@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("rules", [shop(start=(0, 0)), shop(start=(0, 0), minimize=True)])
def test_every_way_gives_the_same_values(build, way, question, rules):
    found = mk.solve(build(way, **rules), **question)
    assert_agree(found, mk.solve(build("python", **rules), exact=True, **question))
    assert found.mdp.is_stored == (way == "stored")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("question", QUESTIONS[:2])
@pytest.mark.parametrize("rules", [shop(12, start=(0, 0)), saver(30)])
def test_every_method_serves(build, method, question, rules):
    found = mk.solve(build("rules", **rules), method, 1e-6, **question)
    assert_agree(found, mk.solve(build("python", **rules), **question))
    assert ("rules" in found.run.route) == (method != "gauss-seidel")


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("rules", [shop(start=(0, 0)), saver(12, start=(0, 0)), shop(minimize=True)])
def test_a_solution_answers_as_a_stored_one_does(build, question, rules):
    found, expected = (mk.solve(build(way, **rules), **question) for way in ("rules", "python"))
    state = (1, 2)
    assert found.policy.tolist() == expected.policy.tolist() or rules.get("minimize")
    assert found.q(state) == pytest.approx(expected.q(state), abs=1e-5)
    assert found.best_actions(state) == expected.best_actions(state)
    assert found.simulate(20, seed=0, max_steps=30).mean == pytest.approx(
        expected.simulate(20, seed=0, max_steps=30).mean
    )
    assert found.to_frame(q=True)["q"].tolist() == pytest.approx(expected.q_values.tolist(), abs=1e-5)
    assert_agree(mk.evaluate(found.mdp, found, **question), expected)
    if "horizon" in question:
        assert_agree(found.at(2), expected.at(2))


@pytest.mark.parametrize("rules", [shop(start=(0, 0)), saver(12)])
def test_policies_are_evaluated_without_the_table(build, rules):
    mdp, stored = build("rules", **rules), build("python", **rules)
    last = {state: stored.actions(state)[-1] for state in stored.states}
    for policy in (last, last.get, list(last.values()), mk.solve(stored)):
        assert_agree(mk.evaluate(mdp, policy), mk.evaluate(stored, policy))
    assert mdp.actions((1, 2)) == stored.actions((1, 2))
    assert [each[0] for each in mdp.outcomes((1, 2), 1)] == [each[0] for each in stored.outcomes((1, 2), 1)]
    assert not mdp._written
    assert_agree(mk.evaluate(mdp, "uniform"), mk.evaluate(stored, "uniform"))
    with pytest.raises(mk.ModelError, match=r"State \(0, 0\) has no action 99"):
        mk.evaluate(mdp, last | {(0, 0): 99})


def test_a_kept_chain_is_patched_where_the_policy_changes(build, monkeypatch):
    monkeypatch.setattr(following, "WRITING", 1)
    monkeypatch.setattr(following, "SHRINKS", 1)
    assert_agree(
        mk.solve(build("rules", **shop(12)), "modified-policy-iteration"), mk.solve(build("python", **shop(12)))
    )


def test_a_monotone_policy_is_guessed_and_proved_or_assumed(build, monkeypatch):
    monkeypatch.setattr(solving, "MANY_ACTIONS", 10)
    mdp, expected = build("rules", **saver()), mk.solve(build("python", **saver()))
    proved, assumed = mk.solve(mdp), mk.solve(mdp, assume="monotone")
    assert_agree(proved, expected)
    assert_agree(assumed, expected)
    assert "then proved" in proved.note
    assert "rests on the assumption that the policy is monotone in 'wealth'" in assumed.note
    assert_agree(mk.solve(mdp, horizon=3, assume="monotone"), mk.solve(expected.mdp, horizon=3))


def test_a_policy_that_is_not_monotone_is_still_found_but_not_assumed(build, monkeypatch):
    monkeypatch.setattr(solving, "MANY_ACTIONS", 10)
    mdp = build("rules", **saver(bump=30.0))
    assert_agree(mk.solve(mdp), mk.solve(build("python", **saver(bump=30.0))))
    with pytest.raises(mk.ModelError, match="does not rise with 'wealth'"):
        mk.solve(mdp, assume="monotone")


def test_the_average_of_a_model_that_cannot_be_stored(build, monkeypatch):
    periodic, split = build("rules", **ring()), build("rules", **ring(split=True))
    assert mk.solve(split, criterion="average").values.tolist() == pytest.approx([1 / 3] * 6 + [1 / 2] * 6)
    monkeypatch.setattr(sizes, "memory", lambda: 64)
    assert mk.solve(periodic, criterion="average").values.tolist() == pytest.approx([1 / 3] * 12)
    with pytest.raises(mk.ConvergenceError, match="do not seem to share one best average"):
        mk.solve(split, criterion="average")
    with pytest.raises(mk.ModelError, match=r"The total reward needs the model written out.* about 24 outcomes"):
        mk.solve(periodic, criterion="total")


@pytest.mark.parametrize("rules", [shop(minimize=True), saver(12, start=(0, 0))])
def test_a_learner_draws_from_the_rules_as_from_the_table(build, monkeypatch, tmp_path, rules):
    monkeypatch.setattr(model, "MODERATE", 0)
    monkeypatch.delattr(model.DynamicMDP, "stored")  # nothing may write the table
    mdp, twin = build("rules", **rules), build("python", **rules)
    learned, stored = (mk.learn(each, steps=40_000, seed=0) for each in (mdp, twin))
    assert learned.curve.returns == pytest.approx(stored.curve.returns)
    assert learned.q((0, 0)) == pytest.approx(stored.q((0, 0)))
    assert learned.assess().value == pytest.approx(stored.assess().value)
    assert learned.score(5).returns == pytest.approx(stored.score(5).returns)
    learned.save(tmp_path / "agent.npz")
    assert mk.Agent.load(tmp_path / "agent.npz", mdp).origin.checksum == pytest.approx(checksum(twin))


def test_a_model_can_be_copied_swept_and_learned(build):
    mdp, expected = build("rules", **shop()), mk.solve(build("python", **shop()))
    assert_agree(mk.solve(pickle.loads(cloudpickle.dumps(mdp))), expected)
    table = mk.sweep(mdp, {"discount": [0.5, 0.9]})
    assert list(table)[1]["start_value"] == pytest.approx(expected.start_value)
    learned, stored = (mk.learn(each, "q-learning", steps=500, seed=0) for each in (mdp, expected.mdp))
    assert learned.q((0, 0)) == pytest.approx(stored.q((0, 0)))
