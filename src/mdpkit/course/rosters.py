"""Reads a class list, as a registrar, Moodle or Canvas exports it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from mdpkit.course.assignment import Student
from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, naming
from mdpkit.formats.spreadsheets.headings import NoHeaderError, Wanted
from mdpkit.formats.spreadsheets.reader import read_sheet
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.render.documents.lines import CJK

_HEADINGS = {
    "id": "studentid studentnumber studentno idnumber sisuserid sid userid matricule matriculationnumber"
    " registrationnumber rollnumber rollno numéroétudiant numérodétudiant numeroetudiant nétudiant noétudiant"
    " numérodidentification 学号 学籍番号 学生番号 variant netid username login identifiant number numéro no",
    "name": "fullname studentname student étudiant nomcomplet nomprénom nometprénom 姓名 氏名 名前",
    "first_name": "givenname givennames forename first prénom prenom 名",
    "last_name": "surname familyname last nom nomdefamille 姓",
    "email": "emailaddress mail courriel adressedecourriel 邮箱 电子邮件 メールアドレス",
    "language": "lang preferredlanguage langue 语言 言語",
}
# The columns that show a row to be the header, surest first. One alone might be a word in the title above it.
_HEADERS = [
    *(("id", other) for other in ("name", "last_name", "email")),
    *(("last_name", "first_name"), ("name", "email")),
    *((alone,) for alone in ("name", "last_name", "email", "id")),  # under a name, "Sid" is a student
]
_LANGUAGES = {
    "en": "en eng english anglais 英语 英語",
    "fr": "fr fra french français francais 法语 フランス語",
    "zh": "zh zho chinese mandarin chinois 中文 汉语 中国語",
    "ja": "ja jp jpn japanese japonais 日语 日本語",
}


def read_roster(path: FilePath, encoding: str = "utf-8") -> list[Student]:
    """The students in a spreadsheet. Each goes by an id or, without one, by an email address or a name."""
    with naming(path):
        sheet = _sheet(path, encoding)
        students: dict[str, tuple[int, Student]] = {}
        for position, row in _student_rows(sheet):
            name = _name(row)
            id = re.sub(r"^(\d+)\.0$", r"\1", row.get("id", "")) or row.get("email") or name  # pandas writes 12.0
            student = Student(id, name, _language(row.get("language", "")))
            first, same = students.setdefault(student.id.casefold(), (position, student))
            # A student may be listed once for each section, but two people may share a name.
            if first != position and (same != student or student.id == name):
                raise ModelError(f"{sheet.place(first, position)} both have {student.id!r}. Give each student an id.")
        if not students:
            raise ModelError("There are no students under the header.")
        return [student for _, student in students.values()]


def _sheet(path: FilePath, encoding: str) -> Sheet:
    for required in _HEADERS:
        optional = tuple(name for name in _HEADINGS if name not in required)
        with suppress(NoHeaderError):
            return read_sheet(path, Wanted(required, optional, headings=_HEADINGS), encoding)
    raise ModelError("No header was found. Above the students, put a row that names a column id, name or email.")


def text_rows(sheet: Sheet) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not empty, as {column: text}, with its position."""
    columns = {name: sheet.labels(name)[0] for name in sheet.cells}
    texts = [[str(column.cells[code]) for code in column.codes.tolist()] for column in columns.values()]
    for position, row in enumerate(zip(*texts, strict=True)):
        if any(row):
            yield position, dict(zip(columns, row, strict=True))


def _student_rows(sheet: Sheet) -> list[tuple[int, Mapping[str, str]]]:
    """Without the header said again, the row of points that Canvas adds, or notes under the list."""
    rows: list[tuple[int, Mapping[str, str]]] = []
    for position, row in text_rows(sheet):
        filled = [text for name, text in row.items() if text and name != "language"]
        is_header = all(text == sheet.headings[name] for name, text in row.items() if text)
        is_note = len(filled) == 1 and re.match(r"points possible|total\b|#|.*: |\W+$", filled[0], re.IGNORECASE)
        stands_apart = (
            len(filled) == 1 and rows and position > rows[-1][0] + 1 and sum(map(bool, rows[-1][1].values())) > 1
        )
        if filled and not (is_header or is_note or stands_apart):
            rows.append((position, row))
    return rows


def _name(row: Mapping[str, str]) -> str:
    if row.get("name") and "last_name" in row:
        return row["name"]
    first, last = row.get("first_name", ""), row.get("last_name") or row.get("name", "")
    return (f"{last} {first}" if re.match(f"[{CJK}]", last) else f"{first} {last}").strip()


def _language(text: str) -> str | None:
    """A language that mdpkit lacks gives way to that of the class."""
    word = re.split(r"[-_ (]", text.casefold())[0]
    return next((lang for lang, words in _LANGUAGES.items() if word in words.split()), None)
