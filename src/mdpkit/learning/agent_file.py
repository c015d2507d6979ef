"""The file that holds an agent: an .npz of flat arrays, with a JSON header. Nothing in it is code."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from mdpkit.errors import ModelError, check_count
from mdpkit.formats.archive import Archive, refusing_damage
from mdpkit.formats.files import FilePath, naming, replacing
from mdpkit.formats.stored_labels import restored, stored
from mdpkit.kernels.learning.loop import LARGEST
from mdpkit.kernels.table import INDEX, Array, frozen
from mdpkit.learning.agent import Agent
from mdpkit.learning.observations.boxes import BoxCoding
from mdpkit.learning.observations.codings import MOST_ROWS, Coding, Discovered, Listed
from mdpkit.learning.observations.features import MOST_AXES, box_coding, choose_coding
from mdpkit.learning.runs import Run
from mdpkit.learning.settings import Settings, checked, find_algorithm, settle
from mdpkit.learning.worlds.tasks import Task, open_task
from mdpkit.models.labels import Labels

VERSION = 1
FUNCTION = "function"  # stands for a user's function among the settings
CURVE = ("ends", "returns", "lengths")

Function = Callable[[Any], Any] | None


def write_agent(agent: Agent, path: FilePath) -> None:
    run, coding, log = agent.run, agent.run.coding, agent.run.history.log
    header = {
        "algorithm": agent.algorithm,
        "name": agent.name,
        "preset": agent.preset,
        "recipe": agent.recipe,
        "seed": run.seed,
        "sign": run.sign,
        "settings": {name: FUNCTION if callable(value) else value for name, value in run.settings.items()},
        "pooled": log.pooled,
        **_describe(coding),
    }
    arrays = {"rng": run.rng, "counts": log.counts[:3], "largest_reward": log.score[LARGEST]}
    arrays |= {f"curve_{name}": getattr(log, name) for name in CURVE}
    arrays |= {name: _numeric(array) for name, array in run.lasting_arrays().items()}
    if isinstance(coding, Listed) and coding.codes is not None:
        arrays |= {"offsets": coding.offsets(len(coding.states)), "action_codes": coding.codes}
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, mdpkit_agent_version=np.array(VERSION), header=text, **arrays)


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


def read_agent(path: FilePath, env: Any, features: Function, behaviour: Function) -> Agent:
    task = None if env is None else open_task(env, compiled=features is None)
    with naming(path):
        archive = Archive(path)
        if "mdpkit_agent_version" not in archive:
            raise ModelError("This file was not written by `agent.save`.")
        archive.check_version("mdpkit_agent_version", VERSION)
        with refusing_damage():
            header = json.loads(archive.read("header", "u").tobytes())
            settings = _settings(header["settings"], features, behaviour)
            coding, sign = _coding(archive, header, settings, task), -1 if header["sign"] < 0 else 1
            agent = Agent.__new__(Agent)
            agent.algorithm, agent.name, agent.preset = header["algorithm"], str(header["name"]), header["preset"]
            agent.recipe = task.recipe if task else header["recipe"]
            build = find_algorithm(agent.algorithm).build
            agent.run = Run(coding, build, settings, check_count("seed", header["seed"]), sign)
            _restore_history(archive, agent.run, check_count("pooled", header["pooled"]))
            _restore_memory(archive, agent.run)
        if task:
            attach(agent, task)
    return agent


def attach(agent: Agent, task: Task) -> None:
    """Let a loaded agent go on with a task, if that has the states and actions that it knows."""
    run = agent.run
    try:
        settings = settle(task, find_algorithm(agent.algorithm), run.settings, agent.algorithm)
        fits = task.sign == run.sign and _alike(run.coding, choose_coding(task, settings))
    except ModelError:
        fits = False
    if not fits:
        raise ModelError(f"The agent learned on other states or actions than those of {task.name}.")
    run.on(task)


def _settings(saved: Settings, features: Function, behaviour: Function) -> Settings:
    def missing(observation: Any) -> None:
        raise ModelError("The agent followed a function. Give it again: mk.Agent.load(path, behaviour=function).")

    if any(value is None for name, value in saved.items() if name != "features"):
        raise ValueError("a setting is empty")
    if saved.get("features") == FUNCTION and features is None:
        raise ModelError("The agent's states come from a function. Give it again: mk.Agent.load(path, features=...).")
    given = {"features": features, "behaviour": behaviour}
    for name, function in given.items():
        if function is not None and saved.get(name) != FUNCTION:
            raise ModelError(f"The agent was not trained with a function as its {name}.")
    return checked({name: given[name] or missing if value == FUNCTION else value for name, value in saved.items()})


def _coding(archive: Archive, header: dict[str, Any], settings: Settings, task: Task | None) -> Coding:
    if header["coding"] == "model":
        if not (task and task.mdp):
            raise ModelError("The labels of this agent's model could not be saved. Give it: mk.Agent.load(path, mdp).")
        if not np.array_equal(archive.read("offsets", "u"), task.mdp.table.offsets):
            raise ModelError("The agent learned on other states or actions than those of the model.")
        return choose_coding(task, settings)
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
        n_states = len(saved.states)
        same_codes = np.array_equal(saved.codes, fresh.codes)  # type: ignore[arg-type]
        return (
            saved.states == fresh.states
            and same_codes
            and np.array_equal(saved.offsets(n_states), fresh.offsets(n_states))
        )
    return getattr(saved, "n_axes", None) == getattr(fresh, "n_axes", None)


def _restore_history(archive: Archive, run: Run, pooled: int) -> None:
    log = run.history.log
    run.rng[:], log.counts[:3] = archive.read("rng", "u"), archive.read("counts", "i")
    log.score[LARGEST] = archive.read("largest_reward", "f").item()
    ends, returns, lengths = (archive.read(f"curve_{name}", "if").astype(getattr(log, name).dtype) for name in CURVE)
    size = len(ends)
    if (
        not (len(returns) == len(lengths) == size > 0 and pooled < 40 and size % 2 == 0 and _within(log.counts, 2**62))
        or run.history.episodes > size << pooled
    ):
        raise ValueError("the learning curve does not match its count")
    unknown = np.full(size, -1)  # the file does not hold each episode's first action
    run.history.log = log._replace(ends=ends, returns=returns, lengths=lengths, first_rows=unknown, pooled=pooled)


def _restore_memory(archive: Archive, run: Run) -> None:
    """Compiled code does not check positions, so every array must have the length and the range that the rule asks."""
    memory = run.memory
    for name in list(run.lasting_arrays()):
        wanted = run.lasting_arrays()[name]  # asked anew, since one array may hold the length of the next
        array = archive.read(name, _numeric(wanted).dtype.kind)
        bound = memory.bounds.get(name)
        if len(array) != len(wanted) or not (np.isfinite(array).all() if bound is None else _within(array, bound)):
            raise ValueError(f"the array {name!r} has the wrong length or range")
        wanted[:] = array
    run.prepare(coming=0)


def _within(array: Array, bound: int) -> bool:
    return bool(((array >= 0) & (array < bound)).all())
