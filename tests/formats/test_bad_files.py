"""Bad files only ever give our own error, and quickly."""

import json
import subprocess
import sys
import zipfile
from fractions import Fraction

import numpy as np
import pytest
from fuzzing import places, values
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpkit as mk
from mdpkit.formats.documents import parse_toml
from mdpkit.formats.toml import model_from_document

SUFFIXES = [".toml", ".csv", ".xlsx", ".npz"]
LISTED = 'discount = 0.5\ntransitions = [["s", "go", "t", 1, 1]]\n'
fuzz = settings(max_examples=150)


def from_text(text, **changes):
    return model_from_document(parse_toml(text), changes)


def loads_or_refuses(load, *arguments):
    """Any other exception fails the test. A model that loads must be usable."""
    try:
        mdp = load(*arguments)
    except mk.ModelError:
        return None
    assert mdp.start_weights().sum() == pytest.approx(1)
    return list(mdp.transitions())


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for suffix in SUFFIXES:
        mk.save(mk.example("courier", start="d"), folder / f"model{suffix}")
    return folder


def test_a_discount_too_large_for_a_float():
    with pytest.raises(mk.ModelError, match="from 0 to 1"):
        mk.example("courier").with_discount(10**400)


def test_a_parameter_may_have_any_name_that_a_queue_needs():
    text = LISTED.replace("1, 1", "1, '+1.e1 * lambda / (lambda + µ)'") + "[parameters]\nlambda = 1\n'µ' = 3"
    assert from_text(text).outcomes("s", "go") == [("t", 1, 2.5)]


def test_toml_with_parameters_costs_and_a_start():
    text = """
        discount = "9/10"
        start = { 1 = "25%", b = 0.75 }
        [parameters]
        p = 0.123456789012
        [[transitions]]
        state = 1
        action = "go"
        next_state = "b"
        probability = "p"
        cost = "-(2 * p + 0.1)"
        [[transitions]]
        state = 1
        action = "go"
        next_state = [0, true]
        probability = "1 - p"
        cost = 0
    """
    p = Fraction("0.123456789012")
    mdp = from_text(text)
    assert (mdp.minimize, mdp.discount, mdp.start) == (True, 0.9, {1: 0.25, "b": 0.75})
    assert mdp.outcomes(1, "go", exact=True) == [("b", p, -2 * p - Fraction(1, 10)), ((0, True), 1 - p, 0)]
    assert from_text(text, p=1).outcomes(1, "go") == [("b", 1, -2.1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("discont = 0.9\n[grid]\nmap = 'a'", "Unknown key 'discont' in the file. Did you mean 'discount'"),
        ("[grid]\nmap = 'a'\nsucess = 1", r"in \[grid\]. Did you mean 'success'"),
        ("[gird]\nmap = 'a'", "Did you mean 'grid'"),
        ("[grid]\nmap = 'a'\ndiscount = 1", "top of the file"),
        ("[grid]\nmap = 'a'\nsuccess = 0,8", "line 3"),
        ("version = 3\n" + LISTED, "version 3"),
        (LISTED.replace("0.5", "9" * 400), "discount: .* range of a float"),
        ("[decision]", "mdpkit explain"),
        (LISTED.replace('"t"', '"S"'), "only by letter case"),
        ("transitions = [[1, 'go', '1', 1, 1]]", "next state '1' .* differs from 1 only in how it is typed"),
        ("[parameters]\np = 1\ntransitions = []", r"transitions belongs at the top of the file, above \[parameters\]"),
        (LISTED.replace("1, 1", "1, 'unit-cost'") + "[parameters]\nunit-cost = 1", "cannot name 'unit-cost'"),
        (LISTED.replace("1, 1", "1"), r"Transition 1: Expected \[state"),
        (LISTED.replace("1, 1", "1, \"__import__('os')\""), "is not a number"),
        (LISTED.replace("1, 1", "1, '9**9**9'"), "is not a number"),
        (LISTED.replace("1, 1", "1, 1e999"), "range of a float"),
        (LISTED.replace("1, 1", "1, '1e99999999'"), "range of a float, which is 5e-324 to 1.8e308"),
        (LISTED.replace("1, 1", "1, " + "9" * 5000), "limit of 1,000 characters"),
        (LISTED.replace("1, 1", f"1, '{'1 + ' * 60}1'"), "limit of 200 characters"),
        (LISTED.replace("1, 1", "1, 'q'"), "neither a number nor a parameter"),
    ],
)
def test_bad_toml(text, message):
    with pytest.raises(mk.ModelError, match=message):
        from_text(text)


DOCUMENTS = [
    "start = 'a'\ndiscount = 1\nminimize = true\nversion = 1\n[grid]\nmap = 'a M'\nsuccess = 1\nstep_reward = 0\n"
    "terminal = { M = 1 }\nrewards = { a = 1 }\nslip = 'none'\nreward_on = 'occupancy'\nactions = ['up']",
    "states = ['a']\nstart = [{ state = 'a', probability = 1 }]\n"
    "transitions = [['a', 'go', 'M', 'x', 1]]\nparameters.x = 1",
    "[histories]\nmoves = 2\nneeded = 1\nsuccess = 1\nhappy_end = 1\nbad_end = 0",
]


@pytest.mark.parametrize("text", DOCUMENTS, ids=["grid", "transitions", "histories"])
@fuzz
@given(value=values)
def test_any_value_anywhere_in_a_document(text, value):
    document = parse_toml(text)
    for holder, key in list(places(document)):
        kept, holder[key] = holder[key], value
        loads_or_refuses(model_from_document, document)
        holder[key] = kept


@settings(max_examples=25)
@given(value=values.filter(lambda value: "datetime" not in repr(value)))
def test_any_value_anywhere_in_an_npz_header(samples, value):
    arrays = dict(np.load(samples / "model.npz"))
    header = json.loads(arrays["header"].tobytes())
    for holder, key in list(places(header))[::3]:
        kept, holder[key] = holder[key], value
        np.savez(samples / "edited.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
        loads_or_refuses(mk.load, samples / "edited.npz")
        holder[key] = kept


@pytest.mark.parametrize("suffix", SUFFIXES)
@fuzz
@given(
    at=st.floats(0, 1),
    cut=st.integers(0, 3),
    junk=st.binary(max_size=3) | st.text('",;\n.[{e-', max_size=3).map(str.encode),
)
def test_damage_anywhere(samples, suffix, at, cut, junk):
    data = (samples / f"model{suffix}").read_bytes()
    at, cut = int(at * len(data)), cut if suffix in (".toml", ".csv") else len(junk)
    (path := samples / f"damaged{suffix}").write_bytes(data[:at] + junk + data[at + cut :])
    rows = loads_or_refuses(mk.load, path)
    if suffix in (".npz", ".xlsx"):  # these carry checksums, so damage must never change a number
        assert rows in (None, loads_or_refuses(mk.load, samples / f"model{suffix}"))


@pytest.mark.parametrize("suffix", [".xlsx", ".npz"])
def test_truncated_archives(samples, suffix):
    data = (samples / f"model{suffix}").read_bytes()
    for length in range(0, len(data), 97):
        (samples / f"cut{suffix}").write_bytes(data[:length])
        with pytest.raises(mk.ModelError, match="damaged or cut short"):
            mk.load(samples / f"cut{suffix}")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mdpkit_version": np.array(3)}, "version 3"),
        ({"probabilities": np.array([print], object)}, "not a flat array of numbers"),
        ({"successors": np.full(48, 2**32)}, "out of range"),
        ({"offsets": np.array([0, 8, 4, 8, 12, 16, 16])}, "does not rise"),
        ({"starts": np.arange(17)}, "does not run from 0 to 48"),
        ({"probabilities": np.ones(48)}, "sum to 3"),
        ({"header": np.frombuffer(b"[" * 10**6, np.uint8)}, "damaged"),
    ],
)
def test_bad_npz(samples, tmp_path, change, message):
    np.savez(tmp_path / "bad.npz", **dict(np.load(samples / "model.npz")) | change)
    with pytest.raises(mk.ModelError, match=message):
        mk.load(tmp_path / "bad.npz")


CAPPED = """
import resource, sys, mdpkit as mk
mk.example("courier")
with open("/proc/self/statm") as sizes:
    limit = int(sizes.read().split()[0]) * resource.getpagesize() + 2**28
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
for path in sys.argv[1:]:
    try:
        mk.load(path)
    except mk.ModelError as error:
        print(error)
assert "pyarrow" not in sys.modules  # whose threads may not fit under the cap
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc")
def test_oversized_and_nested_files_under_a_cap_on_memory_and_time(tmp_path):
    texts = {
        "lists.toml": ("a = " + "[" * 10**6, "nested"),
        "closed.toml": ("a = " + "[" * 100 + "]" * 100, "nested"),
        "keys.toml": ("a." * 10**6 + "a = 1", "nested"),
        "tables.toml": ("[" + '"a".' * 10**6 + "a]", "nested"),
        "digits.toml": ("discount = 0." + "1" * 10**5, "limit of 1,000 characters"),
        "grid.toml": ("[grid]\nmap = [1000000, 1000000]", "cells"),
        "huge.toml": ("", "over the limit"),
        "huge.csv": ("", "over the limit"),
        "line.csv": ("state,action,next_state,probability,reward\n" + "a" * 2**21, "over the limit"),
    }
    for name, (text, _) in texts.items():
        with open(tmp_path / name, "w") as file:
            file.write(text)
            file.truncate({"huge": 2**33, "line": 2**30}.get(name.split(".")[0]))
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " ")
        archive.filelist[0].file_size = 2**31 - 1
    np.savez_compressed(tmp_path / "bomb.npz", mdpkit_version=np.zeros(10**6, np.uint8))
    expected = {name: cause for name, (_, cause) in texts.items()} | {"bomb.xlsx": "unpacks", "bomb.npz": "compressed"}
    paths = [tmp_path / name for name in expected]
    done = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=False)
    assert done.stderr == ""
    for line, cause in zip(done.stdout.splitlines(), expected.values(), strict=True):
        assert cause in line


def test_a_row_of_a_map_is_not_a_nested_key():
    assert len(from_text('[grid]\nmap = """\n' + "H . " * 100 + '\n"""').states) == 200


def test_an_optional_array_cannot_go_missing(samples, tmp_path):
    (tmp_path / "bad.npz").write_bytes(
        (samples / "model.npz").read_bytes().replace(b"outcome_rewards.npy", b"outcome_rewardz.npy")
    )
    with pytest.raises(mk.ModelError, match="no array 'outcome_rewards'"):
        mk.load(tmp_path / "bad.npz")
