"""The file that holds an agent: an .npz of flat arrays, with a JSON header. Nothing in it is code."""

import json
from ast import literal_eval
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError, check_count
from mdpkit.formats.archive import Archive, refusing_damage
from mdpkit.formats.files import FilePath, replacing
from mdpkit.formats.stored_labels import restored, stored
from mdpkit.kernels.learning.loop import LARGEST
from mdpkit.kernels.table import INDEX, Array, frozen
from mdpkit.learning.observations.boxes import BoxCoding
from mdpkit.learning.observations.codings import MOST_ROWS, Coding, Discovered, Listed
from mdpkit.learning.observations.features import MOST_AXES, box_coding, choose_coding
from mdpkit.learning.runs import Run
from mdpkit.learning.settings import Settings, checked, find_algorithm, resolve_settings
from mdpkit.learning.worlds.opening import open_for_learning
from mdpkit.learning.worlds.tasks import ModelTask, checksum
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP

VERSION = 2  # version 1 had no `changes`, `checksum` or `reset_options`
NOT_SAVED = "function"  # stands for a setting that is a user's function, or holds objects
CURVE = ("ends", "returns", "lengths")


class Origin(NamedTuple):
    """What an agent learned with, and on."""

    algorithm: str
    name: str  # of the task
    preset: str | None
    recipe: dict[str, Any] | None  # of a Gymnasium environment
    changes: list[str] | None = None  # each NAME=VALUE of `--set`, if the command trained it
    checksum: list[float] | None = None  # of a model, as it was when the file was written


def write_agent(path: FilePath, run: Run, origin: Origin) -> None:
    coding, log = run.coding, run.history.log
    if hasattr(run, "task") and run.task.mdp:
        origin = origin._replace(checksum=checksum(run.task.mdp))
    header = {
        **origin._asdict(),
        "seed": run.seed,
        "sign": run.sign,
        "settings": {name: _stored_setting(name, value) for name, value in run.settings.items()},
        "pooled": log.group_bits,
        **_describe(coding),
    }
    arrays = {"rng": run.rng, "counts": log.counts[:3], "largest_reward": log.score[LARGEST]}
    arrays |= {f"curve_{name}": getattr(log, name) for name in CURVE}
    arrays |= {name: _numeric(array) for name, array in run.saved_arrays().items()}
    if isinstance(coding, Listed) and coding.codes is not None:
        arrays |= {"offsets": coding.offsets(len(coding.states)), "action_codes": coding.codes}
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, mdpkit_agent_version=np.array(VERSION), header=text, **arrays)


def _stored_setting(name: str, value: Any) -> Any:
    if name != "reset_options":
        return NOT_SAVED if callable(value) else value
    with suppress(ValueError, SyntaxError):  # as a Python literal, since JSON would turn tuples into lists
        if literal_eval(repr(value)) == value:
            return repr(value)
    return NOT_SAVED


def _numeric(array: Array) -> Array:
    return array.view(np.uint8) if array.dtype == bool else array


def _describe(coding: Coding) -> dict[str, Any]:
    if isinstance(coding, BoxCoding):
        return {"coding": "box", "axes": coding.n_axes, "actions": _stored(coding.actions)}
    kind = "listed" if isinstance(coding, Listed) else "discovered"
    try:
        return {"coding": kind, "states": _stored(coding.states), "actions": _stored(coding.actions)}
    except ModelError:
        if kind == "discovered":
            raise
        return {"coding": "model"}  # its labels are objects of the user's own, which the model will bring again


def _stored(labels: Labels) -> Any:
    if isinstance(items := labels.items, range) and items.step == 1:
        return {"from": items.start, "count": len(items)}
    return [stored(label) for label in labels]


def _restored(labels: Any, kind: str) -> Labels:
    if isinstance(labels, list):
        return Labels.of(map(restored, labels), kind)
    return Labels(range(labels["from"], labels["from"] + labels["count"]), kind)


def read_agent(path: FilePath, env: Any, given: Settings) -> tuple[Run, Origin]:
    """`given` holds the settings that a file cannot, each `None` unless the user gave it again."""
    archive = Archive(path)
    if "mdpkit_agent_version" not in archive:
        raise ModelError("This file was not written by `agent.save`.")
    if archive.read("mdpkit_agent_version", "iu").tolist() != [1]:
        archive.check_version("mdpkit_agent_version", VERSION)
    with refusing_damage():
        header = json.loads(archive.read("header", "u").tobytes())
        origin, settings = _origin(header), _settings(header["settings"], given)
        coding = _coding(archive, header, settings, env)
        seed, sign = check_count("seed", header["seed"]), -1 if header["sign"] < 0 else 1
        run = Run(coding, find_algorithm(origin.algorithm).build, settings, seed, sign)
        _restore_history(archive, run, check_count("pooled", header["pooled"]))
        _restore_memory(archive, run)
    if env is not None:
        attach(run, origin.algorithm, env)
        origin = origin._replace(recipe=run.task.recipe, changes=None)
    return run, origin


def _origin(header: dict[str, Any]) -> Origin:
    changes = None if header.get("changes") is None else list(map(str, header["changes"]))
    sums = None if header.get("checksum") is None else np.array(header["checksum"], float).reshape(4).tolist()
    return Origin(header["algorithm"], str(header["name"]), header["preset"], header["recipe"], changes, sums)


def attach(run: Run, algorithm: str, env: Any) -> None:
    """Let a loaded run go on in an environment, if that has the states and actions that it knows."""
    if run.settings.get("reset_options") == NOT_SAVED:
        raise ModelError(
            "The agent's reset_options held objects that a file cannot."
            " Give them again: mk.Agent.load(path, reset_options=...)."
        )
    task = open_for_learning(env, True, run.settings)
    try:
        settings = resolve_settings(task, find_algorithm(algorithm), run.settings, algorithm)
        fits = task.sign == run.sign and _alike(run.coding, choose_coding(task, settings))
    except ModelError:
        fits = False
    if not fits:
        raise ModelError(f"The agent learned on other states or actions than those of {task.name}.")
    run.on(task)


def _settings(saved: Settings, given: Settings) -> Settings:
    def missing(observation: Any) -> None:
        raise ModelError("The agent followed a function. Give it again: mk.Agent.load(path, behaviour=function).")

    if any(value is None for name, value in saved.items() if name != "features"):
        raise ValueError("a setting is empty")
    if saved.get("features") == NOT_SAVED and given["features"] is None:
        raise ModelError("The agent's states come from a function. Give it again: mk.Agent.load(path, features=...).")
    settings = dict(saved)
    for name in "features", "behaviour":
        if saved.get(name) == NOT_SAVED:
            settings[name] = given[name] or missing
        elif given[name] is not None:
            raise ModelError(f"The agent was not trained with a function as its {name}.")
    settings = checked(settings)
    if given["reset_options"] is not None:
        settings["reset_options"] = given["reset_options"]
    elif saved.get("reset_options", NOT_SAVED) != NOT_SAVED:
        try:
            settings["reset_options"] = literal_eval(saved["reset_options"])
        except (SyntaxError, MemoryError, RecursionError):
            raise ValueError("the options for reset cannot be read") from None
    return settings


def _coding(archive: Archive, header: dict[str, Any], settings: Settings, env: Any) -> Coding:
    if header["coding"] == "model":
        if not isinstance(env, MDP):
            raise ModelError("The labels of this agent's model could not be saved. Give it: mk.Agent.load(path, mdp).")
        if not np.array_equal(archive.read("offsets", "u"), env.offsets):
            raise ModelError("The agent learned on other states or actions than those of the model.")
        return choose_coding(ModelTask(env), settings)
    if not (actions := _restored(header["actions"], "action")):
        raise ValueError("there are no actions")
    if header["coding"] == "box":
        return box_coding(actions, range(MOST_AXES + 1).index(header["axes"]), settings)
    states = _restored(header["states"], "state")
    if "offsets" not in archive:
        if not len(states) * len(actions) == archive.length("q") <= MOST_ROWS:
            raise ValueError("the table does not match the states")
        listed = header["coding"] == "listed"
        return Listed(actions, states) if listed else Discovered(actions, settings["features"], states)
    offsets, codes = archive.read("offsets", "u").astype(int), archive.read("action_codes", "iu")
    counts = np.diff(offsets)
    fits = len(counts) == len(states) and (offsets[0], offsets[-1]) == (0, len(codes))
    if not (fits and _within(counts, len(actions) + 1) and _within(codes, len(actions))):
        raise ValueError("the rows do not match the states")
    return Listed(actions, states, frozen(offsets.astype(INDEX)), codes)


def _alike(saved: Coding, fresh: Coding) -> bool:
    if type(saved) is not type(fresh) or saved.actions != fresh.actions:
        return False
    if isinstance(saved, Listed) and isinstance(fresh, Listed):
        same_codes = np.array_equal(saved.codes, fresh.codes)  # type: ignore[arg-type]
        same_rows = np.array_equal(saved.offsets(len(saved.states)), fresh.offsets(len(fresh.states)))
        return saved.states == fresh.states and same_codes and same_rows
    return getattr(saved, "n_axes", None) == getattr(fresh, "n_axes", None)


def _restore_history(archive: Archive, run: Run, group_bits: int) -> None:
    log = run.history.log
    run.rng[:], log.counts[:3] = archive.read("rng", "u"), archive.read("counts", "i")
    log.score[LARGEST] = archive.read("largest_reward", "f").item()
    ends, returns, lengths = (archive.read(f"curve_{name}", "if").astype(getattr(log, name).dtype) for name in CURVE)
    size = len(ends)
    fits = len(returns) == len(lengths) == size > 0 and size % 2 == 0 and group_bits < 40
    if not (fits and _within(log.counts, 2**62) and run.history.episodes <= size << group_bits):
        raise ValueError("the learning curve does not match its count")
    unknown = np.full(size, -1)  # the file does not hold each episode's first action
    run.history.log = log._replace(
        ends=ends, returns=returns, lengths=lengths, first_rows=unknown, group_bits=group_bits
    )


def _restore_memory(archive: Archive, run: Run) -> None:
    """Compiled code does not check positions, so every array must have the length and the range that the rule asks."""
    memory = run.memory
    for name in list(run.saved_arrays()):
        wanted = run.saved_arrays()[name]  # asked anew, since one array may hold the length of the next
        array = archive.read(name, _numeric(wanted).dtype.kind)
        bound = memory.bounds.get(name)
        if len(array) != len(wanted) or not (np.isfinite(array).all() if bound is None else _within(array, bound)):
            raise ValueError(f"the array {name!r} has the wrong length or range")
        wanted[:] = array
    run.prepare(coming=0)


def _within(array: Array, bound: int) -> bool:
    return bool(((array >= 0) & (array < bound)).all())
