"""Spreadsheets as people save them, read as a small file is and as a large one is."""

import datetime
from fractions import Fraction

import openpyxl
import pytest
from openpyxl.chart import BarChart

import mdpkit as mk
from mdpkit.algebra import given
from mdpkit.formats.numerals import parse_number
from mdpkit.formats.spreadsheets import delimited, sheets
from mdpkit.rational import fraction

HEADER = "state,action,next_state,probability,reward\n"
CLEAN = HEADER + "01,go,NA,0.8,1.5\n01,go,右,0.2,-1200\nNA,stay,NA,1,0\n"
ROWS = [("01", "go", "NA", 0.8, 1.5), ("01", "go", "右", 0.2, -1200), ("NA", "stay", "NA", 1, 0)]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(params=["small", "large"])
def load(request, tmp_path, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE", 0)
        monkeypatch.setattr(sheets, "EXACT_ROWS", 0)

    def load(text, saved_as="utf-8", **options):
        (tmp_path / "model.csv").write_bytes(text.encode(saved_as))
        return mk.load(tmp_path / "model.csv", **options)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        GERMAN,
        "\ufeff" + GERMAN.replace("\n", "\r\n"),
        "sep=;\n" + GERMAN.replace("-1200", "-1.200,00 €"),
        GERMAN.replace("-1200", "-1.200"),
        GERMAN.replace("-1200", "−1\u202f200"),
        GERMAN.replace(";", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace("-1200", '"($1,200)"'),
        CLEAN.replace("0.8", '"0,8"'),
        CLEAN.replace("0.8", "80 %").replace("0.2", "1/5"),
        CLEAN.replace(",", " , "),
        "\n".join(" , ".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
        "Fleet plan, by state\n,,,,\n\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN + "右\n",
        CLEAN.replace("NA,1,0", "NA,1, £ -  "),
        CLEAN.replace("state,action", "Current state,Decision")
        .replace("probability", "Transition probability")
        .replace("reward", "Profit per month (€)"),
        CLEAN.replace("reward", "reward,Cost centre"),
        CLEAN.replace(HEADER, "s,a,s',p,r\n"),
        CLEAN.replace(HEADER, "idstatefrom,idaction,idstateto,probability,reward\n"),
        CLEAN.replace(HEADER, 's_t,a_t,s_{t+1},"P(s\'|s,a)",R\n'),
        CLEAN.replace(",go,", ',\t"go"\t,'),
        "Note,REWARD (€),Next state,Probability,Action,State\n"
        '"a,\nb",1.5,NA,.8,go,01\n,-1.2e3,右,.2,go,01\n,0,NA,1,stay,NA',
    ],
)
def test_the_same_model_however_it_was_saved(load, text):
    assert list(load(text).transitions()) == ROWS


def test_accents_typed_in_two_ways(load):
    assert load(HEADER + "café,stay,cafe\u0301\u200b,1,0\n").states == ["café"]


def test_encodings(load):
    assert list(load(CLEAN, "gbk", encoding="gbk").transitions()) == ROWS
    assert list(load(CLEAN, "utf-16", encoding="utf-16").transitions()) == ROWS
    for saved_as in ("gbk", "utf-16"):
        with pytest.raises(mk.ModelError, match=r'model.csv: .*--encoding.*"CSV UTF-8"'):
            load(CLEAN, saved_as)
    with pytest.raises(mk.ModelError, match="Unknown encoding"):
        load(CLEAN, encoding="base64")


def test_costs(load):
    solution = mk.solve(load(HEADER.replace("reward", "Cost") + "s,dear,t,1,5\ns,cheap,t,1,2\n", discount=1))
    assert (solution.value("s"), solution.action("s")) == (pytest.approx(2), "cheap")


def test_pounds_and_dollars_group_their_thousands_with_commas(load):
    mdp = load(HEADER + 's,go,t,80%,"£1,000"\ns,go,u,20%,"($2,500)"\n')
    assert mdp.outcomes("s", "go") == [("t", 0.8, 1000), ("u", 0.2, -2500)]


def test_a_note_under_the_table_is_no_state(load):
    mdp = load(CLEAN.replace("右", "na") + "apart\n\nSource: the 2024 log\nna\n")
    assert (mdp.states, mdp.terminal_states) == (["01", "NA", "apart", "na"], ["apart", "na"])
    assert mdp.outcomes("01", "go") == [("NA", 0.8, 1.5), ("na", 0.2, -1200)]


def test_states_that_look_alike_and_are_both_meant(load, tmp_path):
    assert load(HEADER + "S,begin,s,1,0\ns,stay,s,1,0\n").states == ["S", "s"]
    assert load(HEADER + "AA,go,aa,1,0\naa,go,aa,1,0\n").states == ["AA", "aa"]
    rows = [("worn", "run", "worn", 1, 5), ("Worn", "fix", "worn", 1, 3), ("WORN", "sell", "worn", 1, 3)]
    mk.save(mk.MDP.from_transitions(rows, states=["worn", "Worn", "WORN"]), tmp_path / "saved.csv")
    assert list(mk.load(tmp_path / "saved.csv").transitions()) == rows


def test_a_terminal_state_can_be_declared(load):
    assert load(CLEAN.replace("右", "na") + "na,,,,\n").terminal_states == ["na"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "No header"),
        (HEADER, "no rows"),
        (CLEAN.replace("next_state", "nxt"), "Row 1: the header has no column next_state"),
        (CLEAN.replace("reward", "gain"), "a column reward or a column cost"),
        (CLEAN.replace("reward", "reward,cost"), "'reward' and 'cost', and each could be the amount"),
        (CLEAN.replace("reward", "Repair cost,Downtime cost"), "'Repair cost' and 'Downtime cost'"),
        (CLEAN.replace("reward", "Profit,Cost"), "columns.reward=Profit .* or --set columns.cost=Cost"),
        (CLEAN.replace("reward", "reward,Unit cost"), "'reward' and 'Unit cost'"),
        (CLEAN.replace("reward", "Cost 2024,cost,Penalty"), "'cost' and 'Cost 2024' and 'Penalty'"),
        ("s,a,r,sp\n1,1,0,2\n", "Row 1: the header has no column probability"),
        (CLEAN.replace("右", "#N/A"), "Row 3: the next_state is the error #N/A"),
        (CLEAN.replace("-1200", "nan"), "Row 3: the reward 'nan' is not a number"),
        (CLEAN.replace("reward", "Cost centre"), "a column reward or a column cost"),
        (CLEAN.replace("NA,1,0", "NA,1,-"), "Row 4: the reward '-' is not a number"),
        (CLEAN + "Total,,,2,7\n", "Row 5: .*row of totals"),
        (HEADER + "1,go,2.0,1,0\n2,go,1,1,0\n", "Row 2: the next state '2.0' .* '2' only in how it is typed"),
        (HEADER + "as new,go,as \xa0new,1,0\n", "Row 2: the next state .* only in how it is typed"),
        (HEADER + '"(0, 1)",go,"(0,1)",1,0\n', "Row 2: the next state .* only in how it is typed"),
        (HEADER + "worn,run,worn,1,5\nWorn,fix,new,1,3\n", "Row 3: the state 'Worn' is never reached"),
        (HEADER + 's,go,t,1,"1,234 €"\n', "could mean 1234 or 1.234"),
        (CLEAN.replace("reward", "reward,State"), "more than one column state"),
        ("Title\n\n" + CLEAN.replace("0.2", "a fifth"), "Row 5: the probability 'a fifth' is not a number"),
        (CLEAN.replace("0.2", "1/0"), "Row 3: the probability '1/0' divides by zero"),
        (CLEAN.replace("0.2", "0.3"), "Rows 2, 3: State '01', action 'go': the probabilities sum to 1.1"),
        (HEADER + "s,go,a,0.333,0\ns,go,b,0.67,0\n", "Write 1/3"),
        (CLEAN.replace("0.2,-1200", "0.2"), "Row 3: the reward is missing.*repeat the action's reward"),
        (CLEAN.replace("NA,stay", ",stay"), "Row 4: the state is missing"),
        (CLEAN.replace("1.5", "1,5"), "Row 2: there are 6 cells"),
        (CLEAN.replace("\n", ",\n").replace("1.5", "1,5"), "Row 2: there are 7 cells"),
        (CLEAN.replace("右", "na"), "Row 3: the next state 'na' .* only by letter case"),
        (CLEAN.replace("\n", ",note\n").replace("-1200,note", '-1200,"note'), "Row 3: a quotation mark"),
        (HEADER + 's,go,t,1,"1,234"\n', "Row 2: the reward '1,234' could mean 1234 or 1.234"),
        (HEADER.replace(",", ";") + "s;go;t;1;1.234\n", "could mean 1234 or 1.234"),
        (CLEAN.replace("右", "x" * 140_000), "Row 3: a cell is over the limit of 131,072"),
        (CLEAN + "x" * 3_000_000, "Row 5.*over the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_errors_name_the_file_the_row_and_the_cause(load, text, message):
    with pytest.raises(mk.ModelError, match=f"model.csv: .*{message}"):
        load(text)


def test_decimals_mean_what_is_typed(tmp_path):
    (tmp_path / "model.csv").write_text(HEADER + "s,go,t,1,0.123456789012\nt,go,u,1,0.10000000000000001\n")
    rewards = [row[4] for row in mk.load(tmp_path / "model.csv").transitions(exact=True)]
    assert rewards == [Fraction("0.123456789012"), Fraction("0.10000000000000001")]


def workbook(rows=(), **cells):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Plan")
    for row in [[], ["", "A title"], ["", "State", "Action", "Next state", "Probability", "Reward"], *rows]:
        sheet.append(row)
    for cell, value in cells.items():
        sheet[cell] = value
    return book


def test_a_workbook(tmp_path):
    book = workbook(
        [["", 1, "go", "01", 0.8, 1.234], ["", None, "go", 2.5, "20%", "1,5"], [], ["", "01", True, 1, 1, 0]]
    )
    book["Plan"].merge_cells("B4:B5")
    book.save(path := tmp_path / "model.xlsx")
    expected = [("1", "go", "01", 0.8, 1.234), ("1", "go", "2.5", 0.2, 1.5), ("01", "TRUE", "1", 1, 0)]
    assert list(mk.load(path).transitions()) == expected
    book.copy_worksheet(book["Plan"])
    book.save(path)
    with pytest.raises(mk.ModelError, match="'Plan', 'Plan Copy'"):
        mk.load(path)
    assert list(mk.load(path, sheet="Plan").transitions()) == expected


def test_a_workbook_with_a_chart_on_a_sheet_of_its_own(tmp_path):
    book = workbook([["", "s", "go", "t", 1, 2]])
    book.create_chartsheet().add_chart(BarChart())
    book.save(path := tmp_path / "model.xlsx")
    assert list(mk.load(path, sheet=None).transitions()) == [("s", "go", "t", 1, 2)]


@pytest.mark.parametrize(
    ("book", "message"),
    [
        (workbook([["", "s", "go", "t", datetime.date(2020, 1, 3), 0]]), "Row 4: the probability is the date"),
        (workbook([["", "s", "go", "t", 1, "=1+1"]]), "Row 4: the reward is a formula that was never .* F4"),
        (workbook(CA1000000=1), "reaches to cell CA1000000"),
    ],
)
def test_bad_workbooks(tmp_path, book, message):
    book.save(tmp_path / "model.xlsx")
    with pytest.raises(mk.ModelError, match=message):
        mk.load(tmp_path / "model.xlsx")


def test_many_labels_over_many_blocks(load, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_LINE", 2**12)
    monkeypatch.setattr(delimited, "BLOCK", 2**12)
    labels = [f"{state}{'x' * (state % 12)}" for state in range(3000)]
    rows = [(label, "go", labels[position * 7 % 3000], 1, position) for position, label in enumerate(labels)]
    assert list(load(HEADER + "\n".join(",".join(map(str, row)) for row in rows)).transitions()) == rows


def with_amounts(separator, chance, *amounts):
    rows = [HEADER.strip().split(","), *(["s", f"a{n}", "s", chance, f'"{each}"'] for n, each in enumerate(amounts))]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("amounts", "last"),
    [
        (["£2,500"], 2500),
        (["2,500円"], 2500),
        (["2 500 €"], 2500),
        (["CHF 2'500"], 2500),
        (["₹2,50,000"], 250_000),
        (["40,50 €", "2.500 €"], 2500),
        (["1.000.000", "2.500"], 2500),
        (["1,000,000", "2,500"], 2500),
        (["0.25", "2.500"], 2.5),
        (["0,25", "2,500"], 2.5),
        (["$0.125", "$2.509"], 2.509),
        (["2.500e+00"], 2.5),
    ],
)
def test_an_amount_that_its_column_settles(load, separator, amounts, last):
    assert list(load(with_amounts(separator, "1", *amounts)).transitions())[-1][4] == last


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("chance", "amount"),
    [
        ("1", "2.500"),
        ("1", "2,500"),
        ("1", "2.500 €"),
        ("1", "2,500 EUR"),
        ("1", "$2.500"),
        ("1.0", "2.125 €"),
        ("1.0", "2.500"),
        ('"1,0"', "2,500"),
    ],
)
def test_an_amount_that_could_be_off_by_a_thousand(load, separator, chance, amount):
    with pytest.raises(mk.ModelError, match=r"Row 3: the reward .* could mean 2\d00|2125"):
        load(with_amounts(separator, chance, "40", amount))


@pytest.mark.parametrize(("separator", "chance"), [(",", "1"), ("\t", "1"), (";", "1.000"), ("|", "1.0")])
def test_three_decimals_from_a_program(load, separator, chance):
    assert [row[4] for row in load(with_amounts(separator, chance, "40", "1.125")).transitions()] == [40, 1.125]


def test_thousands_that_spill_into_a_column_of_notes(load):
    with pytest.raises(mk.ModelError, match="Row 3: 2,500 needs quotes"):
        load(HEADER.replace("reward", "cost,note") + "s,go,s,1,40\ns,buy,s,1,2,500\n")


def test_columns_by_the_users_own_headings(load):
    text = "Wo,Was,Wohin,p,Profit,Cost (EUR),Cost (USD)\ns,go,t,1,100,10,11\n"
    mdp = load(text, columns={"state": "wo", "action": "Was", "next_state": "Wohin", "cost": "Cost (USD)"})
    assert (list(mdp.transitions()), mdp.minimize) == ([("s", "go", "t", 1, 11)], True)
    assert mdp.with_discount(0.5).notes[0].endswith("only where you name them: Profit, Cost (EUR)")
    with pytest.raises(mk.ModelError, match=r"no column 'Profits', which was named for reward. Did you mean 'Profit'"):
        load(CLEAN.replace("reward", "Profit"), columns={"reward": "Profits"})
    with pytest.raises(mk.ModelError, match="Unknown column 'stat'"):
        load(CLEAN, columns={"stat": "state"})


@pytest.mark.parametrize(
    ("heading", "yes", "no"), [("done", "True", "False"), ("Terminated", "1", ""), ("done", "yes", "0")]
)
@pytest.mark.parametrize("after", ["near", "", "home"])
def test_a_flagged_row_ends_the_episode(load, heading, yes, no, after):
    rows = f"near,cross,far,1,-1,{no}\nfar,land,{after},1,12,{yes}\nfar,wait,far,1,-2,{no}\n"
    solution = mk.solve(load(HEADER.replace("\n", f",{heading}\n") + rows, discount=0.9))
    assert solution.values == pytest.approx([9.8, 12, 0])
    assert solution.mdp.terminal_states == ["home" if after == "home" else "end"]


@pytest.mark.parametrize(
    ("heading", "first", "second", "message"),
    [
        ("done", "0", "perhaps", "Row 3: the done cell holds 'perhaps'"),
        ("discount_factor", "0.9", "0.8", "Rows 2, 3: a model has only one discount_factor"),
        ("start_probability", "1", "0.5", "Row 3: state 's' has another start_probability"),
        ("step_limit", "2.5", "", "whole number"),
    ],
)
def test_bad_settings(load, heading, first, second, message):
    with pytest.raises(mk.ModelError, match=message):
        load(HEADER.replace("\n", f",{heading}\n") + f"s,go,t,1,0,{first}\ns,stay,s,1,0,{second}\n")


def test_numbers_are_typed_alike_everywhere():
    for text in ("80%", "4/5", "8e-1", " 0.8"):
        assert given.number(text, "x") == fraction(parse_number(text)) == Fraction(4, 5)
