"""Compiled code finds a part's method by its name alone, on any named tuple."""

import inspect
import pkgutil
from importlib import import_module

from mdpkit import kernels


def test_no_field_has_the_name_of_a_method():
    """The method would hide the field, in whichever kernels are compiled after it has been used."""
    modules = [import_module(found.name) for found in pkgutil.walk_packages(kernels.__path__, "mdpkit.kernels.")]
    parts = {each for module in modules for each in vars(module).values() if hasattr(each, "_fields")}
    methods = {name for part in parts for name, member in vars(part).items() if inspect.isfunction(member)}
    assert "owners" in methods
    assert [(part.__name__, field) for part in parts for field in part._fields if field in methods] == []
