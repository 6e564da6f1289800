"""What a sweep is to run, from keywords, from an experiment file, or from both."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sspsim import config, paths, spelling
from sspsim.build import targets
from sspsim.config import config_file, dotted
from sspsim.config.config_file import Setting
from sspsim.execution import jobs
from sspsim.execution.sweeps import axes
from sspsim.native import BadInput
from sspsim.paths import PathOrName

BUNDLED = paths.CONFIGS / "experiments"

# A mapping's key type is invariant, so each usual kind of dict is named.
Vary = (
    Mapping[str, object] | Mapping[tuple[str, ...], object] | Mapping[str | tuple[str, ...], object]
)

_TABLES = ("set", "vary")
_KEYS = (
    "version",
    "targets",
    "designs",
    "arguments",
    "env",
    "config",
    "image",
    "warmup",
    *axes.OPTIONS,
    *_TABLES,
)


@dataclass
class Experiment:
    targets: Sequence[PathOrName] = ()
    designs: Sequence[str] | None = None
    arguments: Sequence[str] = ()
    config: PathOrName | None = None
    environment: Sequence[str] = ()  # each is KEY=VALUE
    image: PathOrName | None = None
    warmup: int | str | None = None
    # Parameters, and the options that `axes.OPTIONS` names. A key is in one of these at most.
    fixed: dict[str, Setting] = field(default_factory=dict)
    # By the keys that move together, which are usually one.
    varied: dict[tuple[str, ...], Setting] = field(default_factory=dict)

    def fix(self, setting: Setting) -> None:
        key = setting.key if setting.key in axes.OPTIONS else config.known_key(setting)
        self._require_not_in(key, setting, self.varied_keys())
        self.fixed[_canonical(key)] = setting._replace(key=key)

    def vary(self, setting: Setting) -> None:
        keys, taken = axes.known_keys(setting), self.varied_keys()
        for key in keys:
            if _canonical(key) in taken:
                raise BadInput(f"{setting.place}{key} is varied twice; put its values in one list")
            self._require_not_in(key, setting, self.fixed)
            taken.add(_canonical(key))
        self.varied[tuple(keys)] = setting._replace(key=",".join(keys))

    def varied_keys(self) -> set[str]:
        return {_canonical(key) for keys in self.varied for key in keys}

    def over(self, base: Experiment) -> Experiment:
        """What this one leaves open comes from `base`."""
        moving = self.varied_keys()
        return Experiment(
            self.targets or base.targets,
            base.designs if self.designs is None else self.designs,
            self.arguments or base.arguments,
            base.config if self.config is None else self.config,
            [*base.environment, *self.environment],
            base.image if self.image is None else self.image,
            base.warmup if self.warmup is None else self.warmup,
            {key: old for key, old in base.fixed.items() if key not in moving} | self.fixed,
            self._varied_over(base),
        )

    def _varied_over(self, base: Experiment) -> dict[tuple[str, ...], Setting]:
        """A key that is set here leaves its axis. One that is varied here replaces all of it."""
        own = {_canonical(key): keys for keys in self.varied for key in keys}
        varied: dict[tuple[str, ...], Setting] = {}
        for keys, old in base.varied.items():
            if replacing := [own[key] for key in map(_canonical, keys) if key in own]:
                varied |= {new: self.varied[new] for new in replacing}
            elif left := tuple(key for key in keys if _canonical(key) not in self.fixed):
                varied[left] = old._replace(key=",".join(left))
        return varied | self.varied

    @staticmethod
    def _require_not_in(key: str, setting: Setting, others: Container[str]) -> None:
        if _canonical(key) in others:
            raise BadInput(f"{setting.place}{key} is both set and varied; remove one")


def from_keywords(experiment: Experiment, fixed: Mapping[str, object], varied: Vary) -> Experiment:
    for key, value in dotted.flatten(fixed):
        experiment.fix(Setting(key, value))
    for keys, values in varied.items():
        joined = ",".join(map(str, keys)) if isinstance(keys, tuple) else keys
        for key, value in dotted.flatten({joined: values}):
            experiment.vary(Setting(key, value))
    return experiment


def read(name: PathOrName) -> Experiment:
    """A file or a bundled name. Relative paths in it start from its own folder."""
    path = config_file.find("experiment", name, BUNDLED)
    experiment = Experiment()
    for key, entry in config_file.entries(path, "give it targets and a [vary] table").items():
        table, _, rest = key.partition(".")
        if table == "vary" and rest:
            experiment.vary(entry._replace(key=rest))
        elif table == "set" and rest:
            experiment.fix(entry._replace(key=rest))
        elif key in axes.OPTIONS:
            experiment.fix(entry)
        else:
            try:
                _take(experiment, entry, path)
            except BadInput as error:
                raise BadInput(f"{entry.place}{error}") from None
    return experiment


def _take(experiment: Experiment, entry: Setting, path: Path) -> None:
    match entry.key, entry.value:
        case "targets", value:
            experiment.targets = [_target(name, path) for name in _names("targets", value)]
        case "designs", value:
            experiment.designs = _names("designs", value)
        case "arguments", list(words) if all(isinstance(word, str | int) for word in words):
            experiment.arguments = [str(word) for word in words]
        case "arguments", _:
            raise BadInput('arguments takes a list of words, as in ["--warmup", "100"]')
        case "env", list(words) if all(isinstance(word, str) for word in words):
            experiment.environment = jobs.environment(words)
        case key, _ if key.partition(".")[0] == "env":
            raise BadInput('env takes a list, as in env = ["OMP_NUM_THREADS=4"]')
        case "config", str(name):
            experiment.config = config_file.locate(name, beside=path)
        case "config", _:
            raise BadInput('config takes one name or path, as in config = "table2"')
        case "image", str(name) if name:
            experiment.image = Path(os.path.relpath(path.resolve().parent / name))
        case "image", _:
            raise BadInput('image takes one path, as in image = "tree.img"')
        case "warmup", int(value) | str(value) if not isinstance(value, bool):
            experiment.warmup = value
        case "warmup", _:
            raise BadInput('warmup takes a number of transactions, or "auto"')
        case "set" | "vary", _:
            raise BadInput(f"{entry.key} is a table; write [{entry.key}], and its keys below")
        case key, _ if key in config.parameters():
            raise BadInput(f"{key} is a parameter; put it under [set] or [vary]")
        case key, _:
            raise BadInput(f"unknown key {key!r}; {spelling.advice(key, _KEYS)}")


def _names(key: str, value: object) -> list[str]:
    names = value.split(",") if isinstance(value, str) else value
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise BadInput(f"{key} takes a list of names in quotes")
    return [name.strip() for name in names]


def _target(name: str, file: Path) -> PathOrName:
    if name.lower() in targets.workloads():
        return name
    beside = Path(os.path.relpath(file.resolve().parent / name))
    if not os.access(beside, os.F_OK):
        raise BadInput(
            f"{name!r} is neither a workload nor a file beside {file}; "
            + spelling.advice(name.lower(), targets.workloads(), "sspsim list workloads")
        )
    return beside


def _canonical(key: str) -> str:
    return "seed" if key in axes.SEEDS else key
