"""UMB, PRISM and JANI files, held to Storm in both directions."""

import gzip
import io
import json
import sys
import tarfile
from fractions import Fraction

import numpy as np
import pytest
import stormpy

import mdpkit as mk
from mdpkit.cli import main

RELAY = """
mdp
const int TRIES;
const double LOSS;
const int HOPS = 3;
module relay
  hop : [0..HOPS];
  spare : [-1..TRIES] init TRIES;
  [send] hop < HOPS & spare >= 0 -> 1 - LOSS : (hop' = hop + 1) + LOSS : (spare' = spare - 1);
  [send] hop < HOPS & spare >= 0 -> 0.5 : (hop' = HOPS) + 0.5 : (spare' = -1);
  [] hop > 0 & hop < HOPS & spare >= 0 -> (hop' = hop - 1) & (spare' = spare - 1);
endmodule
label "arrived" = hop = HOPS;
label "tired" = spare = 0;
label "over" = hop = HOPS | spare < 0;
rewards "Time" true : 1; [send] true : 0.5; endrewards
rewards "energy" [send] true : hop + 1; endrewards
"""
CONSTANTS = {"TRIES": 2, "LOSS": 0.1}


def storm_values(model, formula):
    environment = stormpy.Environment()
    environment.solver().min_max().method = stormpy.environments.MinMaxMethod.POLICY_ITERATION
    result = stormpy.model_checking(model, stormpy.parse_properties(formula)[0], environment=environment)
    return pytest.approx([float(result.get_value(state)) for state in range(model.nr_states)], rel=1e-5)


@pytest.fixture
def relay(tmp_path):
    (path := tmp_path / "relay.prism").write_text(RELAY)
    return path


def built(path):
    program, _ = stormpy.instantiate_constants(stormpy.parse_prism_program(path), "TRIES=2,LOSS=0.1")
    return stormpy.build_model(program, options=stormpy.BuilderOptions(build_full=True))


def assert_agrees_with(model, mdp):
    assert mk.solve(mdp, reach="arrived").values == storm_values(model, 'Pmax=? [F "arrived"]')
    worst = mk.solve(mdp, reach="arrived", avoid="tired", minimize=True)
    assert worst.values == storm_values(model, 'Pmin=? [!"tired" U "arrived"]')
    assert mk.solve(mdp, reach="arrived", horizon=3).values == storm_values(model, 'Pmax=? [F<=3 "arrived"]')
    for name in ("Time", "energy"):
        total = mk.solve(mdp.with_terminal("over").with_objective(maximize=name))
        assert total.values == storm_values(model, f'R{{"{name}"}}max=? [F "over"]')


@pytest.mark.parametrize("compression", ["NO_COMPRESSION", "GZIP", "XZ"])
def test_we_read_what_storm_writes(relay, compression):
    options = stormpy.io.UmbExportOptions()
    options.compression = getattr(stormpy.io.CompressionMode, compression)
    stormpy.io.export_to_umb(built(relay), path := relay.with_suffix(".umb"), options=options)
    mdp = mk.load(path)
    assert_agrees_with(built(relay), mdp)
    assert (mdp.start, mdp.actions(0)) == ({0: 1}, ["send", "send #2"])
    assert mk.solve(mdp, reach="arrived", horizon=3, exact=True).start_value == Fraction(824, 1000)


def test_storm_reads_what_we_write(relay):
    mk.save(mdp := mk.load(relay, **CONSTANTS), path := relay.with_suffix(".umb"))
    assert_agrees_with(stormpy.build_model_from_umb(path), mdp)


def test_storm_reads_terminal_states_and_repeated_outcomes(tmp_path):
    lake = mk.MDP.from_gymnasium("FrozenLake-v1", 1).with_labels(goal=15)
    mk.save(lake, tmp_path / "lake.umb")
    model = stormpy.build_model_from_umb(tmp_path / "lake.umb")
    assert list(model.initial_states) == [0]
    assert mk.solve(lake).values == storm_values(model, 'R{"reward"}max=? [C]')
    assert mk.solve(lake, reach="goal").values == storm_values(model, 'Pmax=? [F "goal"]')


@pytest.mark.parametrize("name", ["courier", "forest", "inventory", "gambler"])
def test_a_model_comes_back_whole(tmp_path, name):
    mdp = mk.example(name)
    mdp = mdp.with_labels(**{"First one": [mdp.states[0]], "first_one": [], "terminal": [mdp.states[1]]})
    mk.save(mdp, tmp_path / "model.umb")
    back = mk.load(tmp_path / "model.umb")
    assert (back.states, back.start, back.discount, back.minimize) == (
        mdp.states,
        mdp.start,
        mdp.discount,
        mdp.minimize,
    )
    assert set(back.transitions()) == set(mdp.transitions())
    np.testing.assert_equal(back.labels, mdp.labels)


@pytest.mark.parametrize("suffix", [".toml", ".npz"])
def test_our_own_formats_keep_labels(tmp_path, suffix):
    mdp = mk.grid("..\n..").with_labels(**{"top row": [(0, 0), (0, 1)], "none": []})
    mk.save(mdp, path := tmp_path / f"model{suffix}")
    np.testing.assert_equal(mk.load(path).labels, mdp.labels)


def test_measures_and_their_objective_come_back(tmp_path):
    rows = [("a", "go", "b", 0.5, {"cost": 2, "risk": 1}), ("a", "go", "a", 0.5, {"cost": 4, "risk": 0})]
    mdp = mk.MDP.from_transitions(rows, 1).with_objective(minimize={"cost": 1, "risk": 10})
    mk.save(mdp, tmp_path / "model.umb")
    back = mk.load(tmp_path / "model.umb")
    assert (list(back.measures), back.objective, mk.solve(back).value("a")) == (
        ["cost", "risk"],
        mdp.objective,
        pytest.approx(16),
    )


def test_states_as_the_values_of_their_variables(relay):
    mdp = mk.load(relay, **CONSTANTS, valuations=True)
    assert (mdp.axes, mdp.start) == (("hop", "spare"), {(0, 2): 1})
    assert mdp.labels["over"].tolist() == [hop == 3 or spare < 0 for hop, spare in mdp.states]


def test_constants_are_parameters(relay):
    relay.write_text(RELAY, "utf-8-sig", newline="\r\n")  # as Notepad saves it
    mdp = mk.load(relay, **CONSTANTS)
    assert mdp.parameters == CONSTANTS
    assert mk.solve(mdp.with_parameters(LOSS=Fraction(1, 3), TRIES=0), reach="arrived").start_value == pytest.approx(
        0.5
    )


def test_a_jani_property_names_its_states(relay):
    program = stormpy.parse_prism_program(relay)
    properties = stormpy.parse_properties('"safe": Pmax=? [spare > 0 U hop = 2]', program)
    model, properties = program.to_jani(properties)
    stormpy.io.export_jani_to_file(path := relay.with_suffix(".jani"), model, properties)
    mdp = mk.load(path, **CONSTANTS)
    assert len(mdp.states) == built(relay).nr_states
    assert mk.solve(mdp, reach="safe", avoid="safe.avoid").start_value == pytest.approx(0.81 * 1.2)


def test_the_command(relay, capsys):
    given = [str(relay), "--set", "TRIES=2", "--set", "LOSS=1e-5", "--reach", "tired", "--avoid", "arrived,1"]
    main(["solve", *given, "--format", "json"])
    summary = json.loads(capsys.readouterr().out)
    mdp = mk.load(relay, TRIES=2, LOSS=1e-5)
    assert summary["start_value"] == mk.solve(mdp, reach="tired", avoid=["arrived", 1]).start_value > 0
    assert summary["reach"] == np.flatnonzero(mdp.labels["tired"]).tolist()
    main(["solve", *given])
    text = capsys.readouterr().out
    assert text.startswith("Greatest chance of reaching tired while avoiding 1, ")
    assert f"From state 0: {summary['start_value']:.6g}\n" in text
    main(["solve", *given, "--worst", "--output", policy := str(relay.with_suffix(".csv"))])
    main(["evaluate", *given, "--worst", "--policy", policy])
    assert "The policy is optimal" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new", "constants", "message"),
    [
        ("", "", {"TRIES": 2}, "leaves these constants open: LOSS"),
        ("", "", CONSTANTS | {"LOS": 1}, "Did you mean 'LOSS'"),
        ("", "", CONSTANTS | {"HOPS": 1}, "gives the constant HOPS its value"),
        ("endmodule", "", CONSTANTS, "Parsing error at"),
        ("hop + 1)", "hop + 2)", CONSTANTS, "out of its range"),
        ("0.5 : (hop", "0.4 : (hop", CONSTANTS, "sum to 0.9"),
        ("mdp", "ctmc", CONSTANTS, "continuous time"),
    ],
)
def test_bad_prism_files(relay, capfd, old, new, constants, message):
    relay.write_text(RELAY.replace(old, new))
    with pytest.raises(mk.ModelError, match=message):
        mk.load(relay, **constants)
    assert not capfd.readouterr().out


def test_too_many_states(relay, monkeypatch):
    monkeypatch.setattr("mdpkit.formats.storm.MAX_STATES", 100)
    with pytest.raises(mk.ModelError, match="over 100 states"):
        mk.load(relay, TRIES=10**8, LOSS=0.1)


def test_without_stormpy(relay, monkeypatch):
    monkeypatch.setitem(sys.modules, "stormpy", None)
    monkeypatch.delitem(sys.modules, "mdpkit.formats.storm", raising=False)
    with pytest.raises(mk.ModelError, match="pip install stormpy"):
        mk.load(relay)


def chain(path, system=None, **changes):
    """Two states with only the files that UMB requires, and rewards on states and on branches."""
    double = {"type": "double"}
    counts = {"#players": 0, "#states": 2, "#choices": 2, "#branches": 2, "branch-probability-type": double}
    index = {
        "format-version": changes.pop("version", 1),
        "transition-system": {"time": "discrete", **counts, **(system or {})},
        "annotations": {"rewards": {"r": {"applies-to": ["states", "branches"], "type": double}}},
    }
    files = {
        "branch-to-target": np.array([1, 1]),
        "branch-to-probability": np.ones(2),
        "annotations/rewards/r/states/values": np.array([2.0, 0]),
        "annotations/rewards/r/branches/values": np.array([3.0, 0]),
    } | changes
    contents = {"index.json": json.dumps(index).encode()}
    contents |= {f"{name}.bin": array.tobytes() for name, array in files.items() if array is not None}
    with tarfile.open(path, "w") as archive:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("version", [0, 1])  # the library UMBI writes 0
def test_absent_files_have_their_defaults(tmp_path, version):
    assert mk.solve(mk.load(chain(tmp_path / "chain.umb", version=version))).values.tolist() == pytest.approx([5, 0])


def test_only_the_annotations_that_every_tool_knows_are_written(tmp_path):
    mk.save(courier := mk.example("courier"), path := tmp_path / "courier.umb")
    with tarfile.open(path) as archive:
        assert set(json.load(archive.extractfile("index.json"))["annotations"]) == {"aps", "rewards"}
    assert sorted(mk.load(path).transitions()) == sorted(courier.transitions())


def test_rational_numbers_stay_exact(tmp_path):
    rare, system = 10**18 + 9, {"#branches": 3, "branch-probability-type": {"type": "rational", "size": 128}}
    files = {
        "choice-to-branches": np.array([0, 2, 3]),
        "branch-to-target": np.array([0, 1, 1]),
        "branch-to-probability": np.array([rare - 1, rare, 1, rare, 1, 1]),
        "annotations/rewards/r/branches/values": None,
    }
    assert mk.solve(mk.load(chain(tmp_path / "chain.umb", system, **files)), exact=True).value(0) == 2 * rare


@pytest.mark.parametrize(
    ("system", "changes", "message"),
    [
        ({}, {"version": 2}, "version 2"),
        ({"#players": 2}, {}, "game of 2 players"),
        ({"#observations": 3}, {}, "partly observable"),
        ({"branch-probability-type": {"type": "double-interval"}}, {}, "double-interval"),
        ({"#states": 10**9}, {}, "no state-to-choices.bin"),
        ({"#states": 2**40}, {}, "at most 4,294,967,294"),
        ({"#branches": 10**9}, {}, "branch-to-target.bin has 16 bytes"),
        ({}, {"branch-to-target": None}, "no branch-to-target.bin"),
        ({}, {"branch-to-target": np.array([1, 2**32 + 1])}, "holds 4294967297"),
        ({}, {"state-to-choices": np.array([0, 3, 2])}, "does not rise"),
        ({}, {"branch-to-probability": np.array([0.5, 1])}, "State 0, action 0: the probabilities sum to 0.5"),
    ],
)
def test_bad_files(tmp_path, system, changes, message):
    with pytest.raises(mk.ModelError, match=message):
        mk.load(chain(tmp_path / "bad.umb", system, **changes))


def test_a_file_that_is_cut_short_or_changed_is_refused(tmp_path):
    whole = chain(path := tmp_path / "chain.umb").read_bytes()
    packed = gzip.compress(whole, compresslevel=0)
    cuts = [whole[:length] for length in range(0, 5200, 256)] + [packed[:-4], packed[:3000]]
    changed = [
        packed.replace(np.float64(3).tobytes(), np.float64(4).tobytes()),
        whole.replace(b"/branches/", b"/brunches/"),
    ]
    for content in cuts + changed:
        path.write_bytes(content)
        with pytest.raises(mk.ModelError, match=r"damaged|not a UMB file"):
            mk.load(path)


def test_a_file_too_large_is_refused_before_it_is_unpacked(tmp_path):
    member = tarfile.TarInfo("branch-to-target.bin")
    member.size = 2**40
    (path := tmp_path / "huge.umb").write_bytes(gzip.compress(member.tobuf(tarfile.GNU_FORMAT)))
    with pytest.raises(mk.ModelError, match="over the limits"):
        mk.load(path)
