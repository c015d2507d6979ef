"""Models in the PRISM language or in JANI. Storm explores them, and hands them over as UMB."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath
from mdpkit.formats.umb.reader import read_umb
from mdpkit.models.builders.packing import check_number
from mdpkit.models.mdp import MDP
from mdpkit.models.recipe import Recipe
from mdpkit.rational import fraction

try:
    import stormpy
except ImportError:
    raise ModelError(
        "PRISM and JANI models are opened by Storm: pip install stormpy. A .umb file, which both export, needs nothing."
    ) from None

STRAYED = "out_of_bounds"  # Storm's label
MAX_STATES = 20_000_000  # a model may have no end of them


def read_with_storm(path: FilePath, changes: Mapping[str, Any], valuations: bool) -> MDP:
    """The constants that the file leaves open are the model's parameters."""
    with open(path, "rb"), _storm_errors():  # a missing file gets the usual error
        description, _ = _parsed(path)
    constants = dict.fromkeys(constant.name for constant in description.constants if not constant.defined)
    if fixed := changes.keys() & {constant.name for constant in description.constants if constant.defined}:
        raise ModelError(
            f"The file gives the constant {min(fixed)} its value. Only those that it leaves open can be set."
        )
    build = Recipe(partial(_built, Path(path).absolute(), valuations), constants)
    return build.make(changes)


def _parsed(path: FilePath) -> tuple[Any, list[Any]]:
    """The model's description, and the properties that come with it."""
    if Path(path).suffix.lower() == ".jani":
        description, properties = stormpy.parse_jani_model(path)
        return description, list(properties)
    with TemporaryDirectory() as folder:  # Storm takes a byte order mark for a syntax error
        (copy := Path(folder, Path(path).name)).write_bytes(Path(path).read_bytes().removeprefix(BOM_UTF8))
        return stormpy.parse_prism_program(copy, prism_compatibility=True, simplify=False), []


def _built(path: Path, valuations: bool, /, **constants: Any) -> MDP:
    if missing := [name for name, value in constants.items() if value is None]:
        example = f"--set {missing[0]}=VALUE, or {missing[0]}= in mk.load"
        raise ModelError(f"The file leaves these constants open: {', '.join(missing)}. Give each as {example}.")
    with TemporaryDirectory() as folder:
        with _storm_errors():
            description, properties = _parsed(path)
            if constants:
                text = ",".join(f"{name}={_constant(name, value)}" for name, value in constants.items())
                description, properties = stormpy.instantiate_constants(description, text, properties)
            options = stormpy.io.UmbExportOptions()
            options.compression = stormpy.io.CompressionMode.NO_COMPRESSION
            stormpy.io.export_to_umb(
                _explored(description, properties, valuations), f"{folder}/model.umb", options=options
            )
        return read_umb(f"{folder}/model.umb", valuations)


def _constant(name: str, value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(fraction(check_number(name, value)))


def _explored(description: Any, properties: list[Any], valuations: bool) -> Any:
    # Given just one property, Storm would explore no further than its goal.
    options = stormpy.BuilderOptions(2 * properties, description) if properties else stormpy.BuilderOptions()
    options.set_build_all_labels()
    options.set_build_all_reward_models()
    options.set_build_choice_labels()
    options.set_build_state_valuations(valuations)
    options.set_add_out_of_bounds_state()  # or a variable that leaves its range wraps around
    limits = stormpy.developer.ExplicitModelBuilderOptions[float]()
    limits.exploration_state_limit = MAX_STATES
    model = stormpy.developer.make_explicit_model_builder[float](description, options, None, limits).build()
    if model.nr_states >= MAX_STATES:
        raise ModelError(f"The model has over {MAX_STATES:,} states, which is the limit for PRISM and JANI files.")
    if model.labeling.contains_label(STRAYED) and list(model.labeling.get_states(STRAYED)):
        raise ModelError("An update takes a variable out of its range.")
    for each in properties:
        _label_ends(model, each)
    return model


def _label_ends(model: Any, question: Any) -> None:
    """A property that asks about reaching some states gives them its name, and NAME.avoid to those it must not pass."""
    name, path = question.get_name(), getattr(question.get_raw_formula(), "subformula", None)
    if isinstance(path, stormpy.logic.EventuallyFormula):
        _add_label(model, name, _satisfying(model, path.subformula))
    elif isinstance(path, stormpy.logic.UntilFormula):
        _add_label(model, name, _satisfying(model, path.right_subformula))
        _add_label(model, f"{name}.avoid", ~_satisfying(model, path.left_subformula))


def _satisfying(model: Any, formula: Any) -> Any:
    return stormpy.model_checking(model, stormpy.logic.Property("", formula, set())).get_truth_values_vector()


def _add_label(model: Any, name: str, states: Any) -> None:
    if not model.labeling.contains_label(name):
        model.labeling.add_label(name)
        model.labeling.set_states(name, states)


@contextmanager
def _storm_errors() -> Iterator[None]:
    """Storm's errors become ours, and it does not also print them among the results."""
    level = stormpy.developer.get_log_level()
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.OFF)
    try:
        yield
    except (RuntimeError, UnicodeError, stormpy.exceptions.StormError) as error:
        raise ModelError(
            f"Storm cannot build this model. {str(error).split('Exception: ', 1)[-1][:500].strip()}"
        ) from None
    finally:
        stormpy.developer.set_log_level(level)
