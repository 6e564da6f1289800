"""Expands an experiment into its points, and checks every one before any runs."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from sspsim import config
from sspsim.build import plugins
from sspsim.config.config_file import Setting
from sspsim.config.units import Value
from sspsim.execution import jobs, warmup
from sspsim.execution.jobs import JobOptions
from sspsim.execution.sweeps import axes
from sspsim.execution.sweeps.axes import Axis
from sspsim.execution.sweeps.experiment import Experiment
from sspsim.hosts import forked
from sspsim.hosts.capture import Capture
from sspsim.hosts.engine import EngineHost
from sspsim.hosts.interface import Host, Job, Streams
from sspsim.native import BadInput, RunFailed
from sspsim.paths import PathOrName

# Enough for a workload to read its arguments. A user's binary is only loaded.
_TRIAL_INSTRUCTIONS = 100_000


class Point(NamedTuple):
    job: Job
    varied: dict[str, Value]  # as resolved, with units
    given: dict[str, Value]  # before that, as in "3x"


def plan(experiment: Experiment, gem5: PathOrName | None = None) -> list[Point]:
    """In the order of the rows: by target, then by each key as given, then by design."""
    designs = jobs.DEFAULT_DESIGNS if experiment.designs is None else experiment.designs
    varied = [axes.read(setting) for setting in experiment.varied.values()]
    _check_extent(experiment, designs, varied)
    machine = _machine(experiment)
    config.from_settings(machine)  # here, a message can still name the line
    _check_values(varied, machine)
    fixed = {config.known_key(setting): setting.value for setting in machine}
    options = _fixed_options(experiment)
    hosts = _hosts(varied, options, gem5)

    points = []
    seen: dict[tuple[Value, ...], str] = {}
    grid = itertools.product(*(axis.steps for axis in varied))
    for target, steps in itertools.product(experiment.targets, grid):
        typed = {key: value for step in steps for key, value in step.items()}
        chosen = options | typed
        settings = {key: value for key, value in typed.items() if key in config.parameters()}
        job_options = cast(JobOptions, {name: chosen.get(name) for name in jobs.COUNTS})
        job_options["arguments"] = _filled(experiment.arguments, typed)
        job_options["env"] = _filled(experiment.environment, typed)
        job_options["warmup"] = experiment.warmup
        job_options["settings"] = fixed | settings
        where = " ".join([str(target), *(f"{key}={value}" for key, value in typed.items())])
        try:
            planned = jobs.plan(target, designs, job_options, hosts[chosen["host"]])
        except BadInput as error:
            raise BadInput(f"at {where}: {error}" if typed else str(error)) from None
        formatted = planned[0].config.formatted(typed)
        labels = {key: formatted.get(key, value) for key, value in typed.items()}
        identity = (planned[0].target.name, *labels.values())
        if identity in seen:
            raise BadInput(f"{seen[identity]} and {where} are the same point; remove one")
        seen[identity] = where
        started = jobs.starting_from(planned, experiment.image)
        points += [Point(job, labels, typed) for job in started]
    _try_guests(points)
    return points


def chosen_keys(experiment: Experiment) -> frozenset[str]:
    """The parameters that the user set or varied."""
    varied = {key for keys in experiment.varied for key in keys} & config.parameters().keys()
    return config.from_settings(_machine(experiment)).chosen | varied


def _machine(experiment: Experiment) -> list[Setting]:
    fixed = [entry for entry in experiment.fixed.values() if entry.key not in axes.OPTIONS]
    return config.read(experiment.config) + fixed


def _check_extent(experiment: Experiment, designs: Sequence[str], varied: Sequence[Axis]) -> None:
    if not experiment.targets:
        raise BadInput("name at least one target, or an --experiment that lists its targets")
    sizes = {"targets": len(experiment.targets), "designs": len(designs)}
    sizes |= {f"of {axis.name}": len(axis.steps) for axis in varied}
    if not designs:
        raise BadInput("name at least one design, as in --designs ssp,undo")
    if (total := math.prod(sizes.values())) > axes.MOST_POINTS:
        factors = " x ".join(f"{size:,} {what}" for what, size in sizes.items() if size > 1)
        raise BadInput(
            f"{total:,} points ({factors}) are over the limit of {axes.MOST_POINTS:,} in a sweep; "
            "split it, or take wider steps"
        )
    words = [*experiment.arguments, *experiment.environment]
    for key, _, place in _each_key(varied):
        placeholder = _placeholder(key)
        if placeholder and not any(placeholder in str(word) for word in words):
            raise BadInput(f"{place}{key} is varied, but no guest argument holds {placeholder}")


def _each_key(varied: Sequence[Axis]) -> list[tuple[str, list[Value], str]]:
    return [(key, values, axis.place) for axis in varied for key, values in axis.values.items()]


def _check_values(varied: Sequence[Axis], machine: list[Setting]) -> None:
    """Each value alone, so that a message names its line, and comes before the long expansion."""
    keyed = [entry for entry in _each_key(varied) if entry[0] in config.parameters()]
    firsts = [Setting(key, values[0], place) for key, values, place in keyed]
    # Only these decide how another key's value is read.
    context = [s for s in machine + firsts if s.key.startswith((config.FREQUENCY, "dram."))]
    for key, values, place in keyed:
        for value in values:
            config.from_settings([*context, Setting(key, value, place)])


def _fixed_options(experiment: Experiment) -> dict[str, Value]:
    options: dict[str, Value] = {"host": "engine"}
    for setting in experiment.fixed.values():
        if setting.key in axes.OPTIONS:
            value, *others = axes.read(setting).values[setting.key]
            if others:
                raise BadInput(f"{setting.place}{setting.key} takes one value; vary it for more")
            options[setting.key] = value
    return options


def _hosts(
    varied: Sequence[Axis], options: Mapping[str, Value], gem5: PathOrName | None
) -> dict[Value, Host]:
    names = next((own for key, own, _ in _each_key(varied) if key == "host"), [options["host"]])
    return {
        name: jobs.choose_host(str(name), None if name != "gem5" and "gem5" in names else gem5)
        for name in names
    }


def _placeholder(key: str) -> str | None:
    return f"{{{key.removeprefix(axes.ARGUMENT)}}}" if key.startswith(axes.ARGUMENT) else None


def _filled(arguments: Sequence[str], typed: Mapping[str, Value]) -> list[str]:
    words = [str(word) for word in arguments]
    for key, value in typed.items():
        if placeholder := _placeholder(key):
            words = [word.replace(placeholder, str(value)) for word in words]
    return words


def _try_guests(points: Sequence[Point]) -> None:
    """Starts each distinct guest briefly, so that a bad binary or argument is found early."""
    trials: dict[object, Job] = {}
    for job, varied, _ in points:
        options = job.target.options
        filled = [value for key, value in varied.items() if _placeholder(key)]
        kind = (options["threads"], options["size"], *filled) if options else None
        tried = trials.setdefault((job.target.name, kind), job)
        if options and options["tx"] > (tried.target.options or options)["tx"]:
            trials[job.target.name, kind] = job
    for job in trials.values():
        limit = {"sim.max_instructions": _TRIAL_INSTRUCTIONS if job.target.options else 1}
        trial = replace(job, config=replace(job.config, values=job.config.values | limit))
        trial = warmup.lasting(trial, 0) if warmup.is_auto(trial) else trial
        with Capture() as output, contextlib.suppress(RunFailed):
            try:
                streams = Streams(-1, output.descriptor, output.descriptor)
                simulate = functools.partial(EngineHost().simulate, trial, streams, None)
                outcome = forked.call(simulate) if plugins.loaded() else simulate()
                jobs.require_success(job, outcome["exit_status"])
            except BadInput as error:
                raise BadInput(f"{error}\n{output.text()}".rstrip()) from None
