"""Workbooks: cells that hold no value, what is hidden, and a matrix for each action."""

from itertools import zip_longest

import openpyxl
import pytest
import xlsxwriter

import mdpkit as mk

HEADER = ["state", "action", "next_state", "probability", "cost"]
MACHINE = [
    ["new", "run", "new", 0.75, 0],
    ["new", "run", "worn", 0.25, 0],
    ["worn", "run", "worn", 0.5, 40],
    ["worn", "run", "broken", 0.5, 40],
    ["worn", "repair", "new", 1, 300],
    ["broken", "replace", "new", 1, 2500],
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.xlsx"


def fill(sheet, rows):
    for number, row in enumerate(rows):
        sheet.write_row(number, 0, row)
    return sheet


def rows_of(mdp):
    return [list(row) for row in mdp.transitions()]


@pytest.mark.parametrize(
    ("cells", "saved", "message"),
    [
        (["E7"], 0, "Row 7: the cost is a formula that was never calculated, in cell E7"),
        (["C3"], 0, "Row 3: the next_state is a formula that was never calculated, in cell C3"),
        (["E7"], "#DIV/0!", "Row 7: the cost is the error #DIV/0!, in cell E7"),
        ([f"{column}9" for column in "ABCDE"], "#REF!", "Row 9: the state is the error #REF!"),
    ],
)
def test_a_cell_without_a_value(path, cells, saved, message):
    with xlsxwriter.Workbook(path) as book:
        sheet = fill(book.add_worksheet(), [HEADER, *MACHINE])
        for cell in cells:
            sheet.write_formula(cell, "=Z1", None, saved)
    with pytest.raises(mk.ModelError, match=message):
        mk.load(path)


def test_a_last_row_of_formulas_without_values(path):
    book = openpyxl.Workbook()
    for row in [HEADER, *MACHINE[:5], [f"=Inputs!{column}1" for column in "ABCDE"]]:
        book.active.append(row)
    book.save(path)
    with pytest.raises(mk.ModelError, match=r"Row 7: .* never calculated"):
        mk.load(path)


def test_calculated_formulas_count_and_other_columns_do_no_harm(path):
    with xlsxwriter.Workbook(path) as book:
        book.calc_on_load = False  # as a spreadsheet program saves it
        sheet = fill(book.add_worksheet(), [[*HEADER, "check"], *MACHINE])
        sheet.write_formula("E2", "=1-1", None, 0)
        sheet.write_formula("E7", "=2000+500", None, 2500)
        sheet.write_formula("F2", "=1/0", None, "#DIV/0!")
    assert rows_of(mdp := mk.load(path)) == MACHINE
    assert mdp.notes == ("Columns not used: check",)


def test_a_hidden_row_counts_and_is_named(path):
    with xlsxwriter.Workbook(path) as book:
        fill(book.add_worksheet(), [HEADER, *MACHINE]).set_row(5, None, None, {"hidden": True})
    assert rows_of(mdp := mk.load(path)) == MACHINE
    assert mdp.notes == ("Hidden rows, which count: 6",)


def test_a_hidden_sheet_is_read_only_when_named(path):
    with xlsxwriter.Workbook(path) as book:
        fill(book.add_worksheet("now"), [["state", "action", "leads to", "probability", "cost"], *MACHINE])
        fill(book.add_worksheet("old"), [HEADER, MACHINE[5]]).hide()
    with pytest.raises(mk.ModelError, match="Row 1: the header has no column next_state"):
        mk.load(path)
    assert rows_of(mk.load(path, columns={"next_state": "leads to"})) == MACHINE
    assert rows_of(mk.load(path, sheet="old")) == MACHINE[5:]


STATES = ["Well", "Sick", "Dead"]
WAIT = [["Well", 0.9, 0.1, None], ["Sick", 0, "70%", 0.3]]
TREAT = [["Sick", 0.5, 0.4, 0.1]]
EXPECTED = [
    ["Well", "Wait", "Well", 0.9, 10],
    ["Well", "Wait", "Sick", 0.1, 10],
    ["Sick", "Wait", "Sick", 0.7, 200],
    ["Sick", "Wait", "Dead", 0.3, 200],
    *(["Sick", "Treat", state, chance, 900] for state, chance in zip(STATES, (0.5, 0.4, 0.1), strict=True)),
]
COSTS = [["State", "Wait", "Treat"], ["Well", 10], ["Sick", 200, 900]]
BARE = {"Wait": [[None, *STATES], *WAIT], "Treat": [[None, *STATES], *TREAT, ["Well"]]}


def matrices(path, sheets, **options):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            fill(book.add_worksheet(name), rows)
    return mk.load(path, **options)


@pytest.mark.parametrize(
    "sheets",
    [
        BARE | {"Costs": COSTS},
        BARE | {"Inputs": [["Cost per year (£)"], [], *COSTS], "Read me": [["Author", "A. N. Other"], ["Year", 2024]]},
        {
            "Wait": [
                ["Yearly chances"],
                [],
                ["From \\ To", *STATES, "Total", "Cost"],
                [*WAIT[0], 1, 10],
                [*WAIT[1], 1, 200],
            ],
            "Treat": [["From \\ To", *STATES, "Cost"], [*TREAT[0], "£900"]],
        },
        {"Model": [["Wait"], [None, *STATES], *WAIT, [], ["Treat"], [None, *STATES], *TREAT, [], ["Costs"], *COSTS]},
        {"Model": [["Wait", *STATES, None, "Treat", *STATES], [*WAIT[0], None, *TREAT[0]], WAIT[1]], "Costs": COSTS},
        {"Wait": [[None, "To"], ["From", *STATES], *WAIT], "Treat": BARE["Treat"], "Costs": COSTS},
        BARE | {"Wait": [[None, *STATES], WAIT[0], [], WAIT[1]], "Costs": COSTS},
        BARE | {"Costs": list(zip_longest(*COSTS)), "Trace": [["Cycle", *STATES], [0, 1, 0, 0], [1, 0.9, 0.1, 0]]},
    ],
    ids=["sheets", "titled costs", "costs beside", "stacked", "side by side", "axes named", "gap", "turned"],
)
def test_a_matrix_for_each_action(path, sheets):
    mdp = matrices(path, sheets)
    assert (rows_of(mdp), mdp.minimize, mdp.terminal_states) == (EXPECTED, True, ["Dead"])


def test_matrices_with_two_kinds_of_amount(path):
    sheets = BARE | {"Costs": COSTS, "Health": [["State", "Utility"], ["Well", 1], ["Sick", 0.6]]}
    with pytest.raises(mk.ModelError, match="the measures 'Costs', 'Utility'"):
        mk.solve(matrices(path, sheets), criterion="total")
    mdp = matrices(path, sheets, columns={"reward": "Utility"})
    assert ([row[4] for row in rows_of(mdp)], list(mdp.measures)) == ([1, 1, *[0.6] * 5], ["Utility", "Costs"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Costs": [*COSTS[:2], ["Sick", 200]]}, "Sheet 'Treat', row 2: 'Costs' has nothing for state 'Sick'"),
        ({"Treat": [[None, *STATES], ["Sick", 0.5, 0.9, 0.1]]}, "Sheet 'Treat', row 2: .* sum to 1.5"),
        ({"Treat": [[None, *STATES], ["Sick", "=1-C2-D2", 0.4, 0.1]]}, "never calculated, in cell B2"),
        ({"Treat": [[None, *STATES], *TREAT, *TREAT]}, "lists a state twice"),
        ({"Treat": [[None, *STATES], ["Ill", 0.5, 0.4, 0.1]]}, "Sheet 'Treat', row 2: .*'Ill'"),
        ({"Costs": [["none"]]}, "must have a column reward or a column cost"),
    ],
)
def test_bad_matrices(path, changes, message):
    with pytest.raises(mk.ModelError, match=message):
        matrices(path, BARE | {"Costs": COSTS} | changes)
