import pytest

import mdpkit as mk
from mdpkit.course import Student, read_roster

ADA, KEN = Student("007", "Ada Okafor"), Student("12", "Ken Sato")


@pytest.mark.parametrize(
    ("text", "students"),
    [
        ("id,name\n007,Ada Okafor\n12,Ken Sato\n007,Ada Okafor\n", [ADA, KEN]),
        ("First name,Last name,ID number,Email address\nAda,Okafor,007,a@x\nKen,Sato,12,k@x\n", [ADA, KEN]),
        ("Student,ID,Section\n    Points Possible,,\nAda Okafor,007,A\nKen Sato,12,B\n", [ADA, KEN]),
        ("Name,Planning 101\n\nStudent ID,Name\n007,Ada Okafor\n\n12,Ken Sato\n\nPrinted on Monday,\n", [ADA, KEN]),
        ("Numéro étudiant;Nom;Prénom;Langue\n007;Okafor;Ada;Français\n", [ADA._replace(lang="fr")]),
        ("学号,姓,名\n1,王,芳\n", [Student("1", "王 芳")]),
        ("id,name\n12.0,Ken Sato\n---,\n", [KEN]),
        ("学籍番号,氏名,言語\n12,Ken Sato,de\n", [KEN]),
        ("Name\nAda Okafor\n\nKen Sato\n", [Student("Ada Okafor", "Ada Okafor"), Student("Ken Sato", "Ken Sato")]),
        ("Name\nSid\nName\nKen\n", [Student("Sid", "Sid"), Student("Ken", "Ken")]),
        ("Name,Email\nAda,a@x\nAda,b@x\n", [Student("a@x", "Ada"), Student("b@x", "Ada")]),
    ],
)
def test_rosters_as_they_are_exported(tmp_path, text, students):
    (tmp_path / "roster.csv").write_text(text, "utf-8")
    assert read_roster(tmp_path / "roster.csv") == students


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,name\n1,Ada\n1,Ken\n", "Rows 2.* 3 both have '1'"),
        ("name\nAda\nAda\n", "both have 'Ada'"),
        ("Ada\nKen\n", "No header"),
        ("id,name\n", "no students"),
    ],
)
def test_errors_name_their_cause(tmp_path, text, message):
    (tmp_path / "roster.csv").write_text(text, "utf-8")
    with pytest.raises(mk.ModelError, match=message):
        read_roster(tmp_path / "roster.csv")
