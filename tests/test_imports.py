"""No files of the package import each other in a circle. An import inside a function counts; one for types does not."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def circle_in(package):
    """The modules along one circle of imports, or an empty list if there is none."""
    graph = grimp.build_graph(package, exclude_type_checking_imports=True, cache_dir=None)
    importers = {module: graph.find_modules_that_directly_import(module) for module in graph.modules}
    try:
        TopologicalSorter(importers).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_no_files_import_each_other_in_a_circle():
    if circle := circle_in("mdpkit"):
        pytest.fail(" imports ".join(circle))


def test_a_circle_through_a_function_is_found(tmp_path, monkeypatch):
    (package := tmp_path / "tangled").mkdir()
    (package / "__init__.py").write_text("")
    (package / "first.py").write_text("import tangled.second")
    (package / "second.py").write_text("def late():\n    import tangled.first")
    monkeypatch.syspath_prepend(tmp_path)
    assert set(circle_in("tangled")) == {"tangled.first", "tangled.second"}
