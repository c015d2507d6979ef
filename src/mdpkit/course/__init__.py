"""Running a class: a different sheet for each student, and marking that finds the slip."""

from mdpkit.course.assignment import Assignment, Student, Variant
from mdpkit.course.feedback import feedback
from mdpkit.course.folder import write_class
from mdpkit.course.gradebook import Gradebook, mark_class
from mdpkit.course.marking import Marks, mark
from mdpkit.course.rosters import read_roster

__all__ = [
    "Assignment",
    "Gradebook",
    "Marks",
    "Student",
    "Variant",
    "feedback",
    "mark",
    "mark_class",
    "read_roster",
    "write_class",
]
