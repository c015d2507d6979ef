"""Logs as people keep them."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

import mdpkit as mk

RECORDS = [
    (1, 1, 0, 2),
    (1, 1, 0, 2),
    (1, 1, 0, 1),
    (1, 2, 1, 1),
    (2, 1, 7, 1),
    (2, 1, 0, 2),
    (2, 2, 2, 2),
    (2, 1, 7, 1),
]
HEADINGS = ["s", "a", "r", "sp"]


def steps(fit):
    return {(str(s), str(a), str(t)): (p, r) for s, a, t, p, r in fit.model.transitions()}


def written(tmp_path, text):
    (path := tmp_path / "log.csv").write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("form", ["rows", "array", "dicts", "frame", "csv", "parquet", "xlsx"])
def test_every_form_gives_the_counted_model(form, tmp_path):
    frame, path = pd.DataFrame(RECORDS, columns=HEADINGS), tmp_path / f"log.{form}"
    log = {"rows": iter(RECORDS), "array": np.array(RECORDS, float), "dicts": frame.to_dict("records"), "frame": frame}
    if form not in log:
        {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}[form](path, index=False)
    fit = mk.estimate(log.get(form, path), 0.9)
    assert steps(fit) == {
        **{("1", "1", "1"): (1 / 3, 0), ("1", "1", "2"): (2 / 3, 0), ("1", "2", "1"): (1, 1)},
        **{("2", "1", "1"): (2 / 3, 7), ("2", "1", "2"): (1 / 3, 0), ("2", "2", "2"): (1, 2)},
    }
    assert (fit.count(1, 1), fit.count("2", "2"), fit.unseen) == (3, 1, [])


@pytest.mark.parametrize(
    "times",
    [
        ["9", "10", "100"],
        ["2023-12-31", "2024-01-02", "2024-10-01"],
        ["31/12/2023", "2/1/2024", "1/10/2024"],
        ["12/31/23", "1/2/24", "10/1/24"],
        ["31.12.2023", "02.01.2024", "01.10.2024"],
        ["01/02/2024", "01/03/2024", "01/11/2024"],
        ["31 Dec 2023", "January 2nd 2024", "Tue 1-Oct-24"],
        ["31 décembre 2023", "1er février 2024", "1 août 2024"],
        ["2023年12月31日", "2024年1月2日", "2024年10月1日"],
        ["Dec 2023", "2024-02", "10/2024"],
        ["2023Q4", "Q1 2024", "2024-Q3"],
        ["2024-W09", "2024-W10", "2025-W01"],
        ["week 9", "week 10", "week 11"],
        ["13/1/2024 12:30 AM", "13/1/2024 9:05 am", "13/1/2024 1:00 PM"],
        ["2024-01-01T12:00:00+05:30", "2024-01-01T07:00:00Z", "2024-01-01T03:00:00-05:00"],
        [date(2023, 12, 31), datetime(2024, 1, 2, 8), datetime(2024, 1, 2, 9)],
    ],
)
def test_rows_are_paired_in_time_order_within_units(times, tmp_path):
    early, middle, late = times
    rows = [("p", late, "c", "", ""), ("q", middle, "a", "", ""), ("p", early, "a", "x", 1)]
    rows += [("q", early, "c", "z", 3), ("p", middle, "b", "y", 2)]
    text = "Machine,Date,Condition,Action,Cost\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    for fit in (mk.estimate(written(tmp_path, text), 0.9), mk.estimate(rows, 0.9, minimize=True)):
        assert steps(fit) == {("a", "x", "b"): (1, 1), ("b", "y", "c"): (1, 2), ("c", "z", "a"): (1, 3)}
        assert fit.model.minimize
        assert fit.model.start == {"a": 0.5, "c": 0.5}


def test_dates_that_could_mean_two_orders_need_one_named():
    rows = [(1, "03/04/2024", "a", "x", 0), (1, "04/03/2024", "b", "x", 0)]
    with pytest.raises(mk.ModelError, match=r"Rows 2, 1: these dates can be read in more than one way.* dmy or mdy "):
        mk.estimate(rows, 0.9)
    assert [mk.estimate(rows, 0.9, date_order=order).count("a", "x") for order in ("mdy", "dmy")] == [1, 0]


def test_a_year_of_two_digits_may_come_first():
    rows = [(1, "24/01/20", "a", "x", 0), (1, "24/02/03", "b", "x", 0)]
    with pytest.raises(mk.ModelError, match="--date-order dmy or ymd"):
        mk.estimate(rows, 0.9)
    assert mk.estimate(rows, 0.9, date_order="ymd").count("a", "x") == 1


def test_rows_whose_flags_are_numbers_are_explained():
    with pytest.raises(mk.ModelError, match="give done as True or False"):
        mk.estimate([(0, 1, 5, 0, 0), (0, 1, 5, 1, 1)], 0.9)


@pytest.mark.parametrize(("name", "message"), [("log.xls", "Save the workbook as .xlsx"), ("log.csv.gz", "Unpack")])
def test_a_format_that_is_not_read_is_named(name, message, tmp_path):
    (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(mk.ModelError, match=message):
        mk.estimate(tmp_path / name, 0.9)


def test_a_long_gap_is_noted_or_left_out():
    rows = [(1, time, "a", "x", 0) for time in (1, 2, 3, 9, 10)]
    assert "Steps much longer than the usual 1: 1" in repr(mk.estimate(rows, 0.9))
    assert [mk.estimate(rows, 0.9, max_gap=gap).count("a", "x") for gap in (None, 2)] == [4, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s,a,r,sp\n1,1,0,2\n1,1,,2\n", "Row 3: the reward is missing"),
        ("s,a,r,sp\n1,1,0,2\n1,1,lots,2\n", "Row 3: the reward 'lots' is not a number"),
        ("s,a,r,sp\n1,1,0,2\n2,1,0,NA\n", "Row 3: the next_state is missing. If the episode ended"),
        ("s,a,r,sp\nworn,x,0,worn\nworn,x,0,Worn\n", "Row 3: the state 'Worn' looks like 'worn'"),
        ("s,a,r,sp\n", "no records"),
        ("s,a,r\n1,1,0\n", "needs a column next_state"),
        ("unit,time,s,a,r\nu,1,a,,0\nu,2,a,x,0\n", "Row 2: the action is missing"),
        ("unit,time,s,a,r\nu,1,a,x,0\nu,,a,x,0\n", "Row 3: the time is missing"),
        ("unit,time,s,a,r\nu,1,a,x,0\nu,1,b,x,0\n", "Rows 2, 3: one unit has two records at the same time"),
        ("unit,time,s,a,r\nu,1,a,x,0\nv,1,b,x,0\n", "shows no step"),
        ("unit,date,s,a,r\nu,2024-02-03,a,x,0\nu,2024-02-30,a,x,0\n", "Row 3: the time '2024-02-30' is not a date"),
        ("pump,time,s,a,r\nu,1,a,x,0\nv,2,a,x,0\n", "columns.unit=pump"),
    ],
)
def test_bad_logs_name_the_row(text, message, tmp_path):
    with pytest.raises(mk.ModelError, match=message):
        mk.estimate(written(tmp_path, text), 0.9)


def test_loading_a_log_says_that_it_is_one(tmp_path):
    for text in ("s,a,r,sp\n1,1,0,2\n", "unit,date,state,action,cost\nu,1,a,x,0\n"):
        with pytest.raises(mk.ModelError, match=r"a log of records.*mdpkit estimate"):
            mk.load(written(tmp_path, text))
