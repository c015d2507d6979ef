"""Running a class: a different sheet for each student, and marking that finds the slip."""

from mdpkit.course.assignment import Assignment, Student, Variant
from mdpkit.course.feedback import feedback
from mdpkit.course.marking import Mark, Marks, mark

__all__ = ["Assignment", "Mark", "Marks", "Student", "Variant", "feedback", "mark"]
