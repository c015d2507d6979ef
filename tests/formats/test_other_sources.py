"""Parquet files, frames and Matlab files."""

import numpy as np
import pandas
import pyarrow
import pytest
from scipy import io, sparse

import mdpkit as mk
from mdpkit.formats.spreadsheets.headings import Wanted
from mdpkit.formats.spreadsheets.reader import read_sheet

COLUMNS = {"s": [0, 0, 1], "a": ["go", "go", "stay"], "sp": [0, 1, 1], "p": [0.1, 0.9, 1], "r": [2, 3, 0]}
P = np.array([[[0.25, 0.75, 0], [0, 0.5, 0.5], [0, 0, 1]], [[1, 0, 0], [1, 0, 0], [0.5, 0.5, 0]]])
R = np.array([[4.5, 1], [2, 0], [0, -3]])
VALUES = [26.865672, 24.179104, 19.970149]  # of P and R, at discount 0.9


@pytest.mark.parametrize("types", [{}, {"a": "category", "p": "float32", "sp": "float64"}, {"s": "int8", "r": "str"}])
def test_parquet(tmp_path, types):
    pandas.DataFrame(COLUMNS | {"who": "me"}, [7, 3, 5]).astype(types).to_parquet(path := tmp_path / "model.parquet")
    mdp = mk.load(path)
    assert list(mdp.transitions()) == list(zip(*COLUMNS.values(), strict=True))
    assert mdp.notes == ("Columns not used: who",)


def test_bad_parquet(tmp_path):
    pandas.DataFrame(COLUMNS | {"r": [2, None, 0]}).to_parquet(path := tmp_path / "model.parquet")
    with pytest.raises(mk.ModelError, match="Row 2: the reward is missing"):
        mk.load(path)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(mk.ModelError, match="damaged"):
        mk.load(path)


@pytest.mark.parametrize("kind", [dict, pandas.DataFrame, pyarrow.table])
def test_named_columns_of_a_frame(kind):
    frame = kind({"Cell": [(0, 1), None, (0, 1)], "Unit price": ["80%", "1/2", None], "other": [1, 2, 3]})
    sheet = read_sheet(frame, Wanted(("state", "unit_price")), columns={"state": "Cell"})
    (states,), (prices,) = sheet.labels("state"), sheet.numbers("unit_price")
    assert (states.labels, states.filled().tolist(), sheet.unused) == (((0, 1),), [True, False, True], ("other",))
    assert prices == pytest.approx([0.8, 0.5, np.nan], nan_ok=True)


def cells(matrices):
    array = np.empty(len(matrices), object)
    array[:] = [sparse.csc_matrix(matrix) for matrix in matrices]
    return array


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"P": np.moveaxis(P, 0, 2), "R": R, "discount": 0.9}, {}),
        ({"P": P, "R": R, "gamma": 0.9}, {}),
        ({"P": cells(P), "R": R}, {"discount": 0.9}),
        ({"P": np.moveaxis(P, 0, 2), "R": np.repeat(R[:, None], 3, 1)}, {"discount": 0.9}),
        ({"Q": P.swapaxes(0, 1), "R": R}, {"discount": 0.9, "layout": "sas", "columns": {"probability": "Q"}}),
    ],
)
def test_matlab(tmp_path, variables, options):
    io.savemat(path := tmp_path / "model.mat", variables)
    assert mk.solve(mk.load(path, **options)).values == pytest.approx(VALUES)


@pytest.mark.parametrize("options", [{}, {"do_compression": True}, {"format": "4"}])
def test_a_matlab_file_has_a_limit_of_size(tmp_path, monkeypatch, options):
    io.savemat(path := tmp_path / "model.mat", {"R": np.ones((100, 1)), "P": np.eye(100)}, **options)
    assert len(mk.load(path).states) == 100
    monkeypatch.setattr("mdpkit.formats.matlab.MAX_BYTES", 80_500)  # either variable alone is smaller
    with pytest.raises(mk.ModelError, match="over the limit"):
        mk.load(path)


@pytest.mark.parametrize("suffix", ["toml", "npz", "umb"])
def test_axes_are_saved(tmp_path, suffix):
    mdp = mk.MDP.from_transitions([((0, 1), "go", (0, 1), 1, 2)], 0.9).with_axes("stock", 'the "day"')
    mk.save(mdp, path := tmp_path / f"model.{suffix}")
    assert mk.load(path).with_parameters(discount=0.5).axes == mdp.axes


def test_matlab_variables_are_chosen_and_named(tmp_path):
    io.savemat(path := tmp_path / "model.mat", {"P": P[0], "R": R[:, 0], "C": [1, 1, 0]})
    with pytest.raises(mk.ModelError, match="R and C could be"):
        mk.load(path)
    mdp = mk.load(path, 1, columns={"cost": "C"}, terminal=[2])
    assert (mk.solve(mdp).values, mdp.notes) == (pytest.approx([10 / 3, 2, 0]), ("Variables not used: R",))


def test_a_matlab_cube(tmp_path):
    one = np.stack([[[0.5, 0.5], [0.2, 0.8]], [[1, 0], [0.1, 0.9]]], axis=2)
    io.savemat(path := tmp_path / "model.mat", {"P": one, "R": np.eye(2)})
    assert mk.load(path).outcomes(1, 0) == [(0, 0.2, 0), (1, 0.8, 0)]


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "damaged"), (b"x" * 200, "damaged"), (b"MATLAB 7.3".ljust(124) + b"\0\2IM", "-v7")]
)
def test_bad_matlab(tmp_path, content, message):
    (path := tmp_path / "model.mat").write_bytes(content)
    with pytest.raises(mk.ModelError, match=message):
        mk.load(path)
