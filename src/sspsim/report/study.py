"""Reads the folder of a `run`, a `compare` or a `sweep` into one form."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, Self

from sspsim import config
from sspsim.config import config_file, dotted, units
from sspsim.hosts import stats
from sspsim.native import BadInput
from sspsim.results import SCHEMA
from sspsim.results.outputs import RECORD_FILE, RESULT_FILE, TABLE_FILE
from sspsim.results.provenance import PLUGIN_STATS

JOINT = " / "  # between the values of keys that move together, where they differ

_LABELS = ["target", "design", "status"]
_SEEDS = ("seed", "sim.seed")
# The apostrophe with which results.csv keeps a spreadsheet from running a cell.
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+@-])")


Described = dict[str, tuple[str, str]]  # each stat's unit and meaning


@dataclass(frozen=True)
class Run:
    target: str
    design: str
    status: str
    stats: dict[str, float]  # empty if the run failed
    point: tuple[str, ...] = ()  # a value for each of the study's keys
    seed: str = ""


@dataclass(frozen=True)
class Study:
    source: str  # the name of the file that the runs came from
    runs: list[Run]
    keys: tuple[
        str, ...
    ] = ()  # what was varied, but the seed; commas join those that move together
    configs: dict[str, str] = field(default_factory=dict)  # TOML, by the designs that used it
    origin: dict[str, object] = field(default_factory=dict)
    described: Described = field(default_factory=dict)
    # By key and then by value: the times that a multiple such as "3x" came to.
    times: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if run.status == "ok"]

    @property
    def failed(self) -> list[Run]:
        return [run for run in self.runs if run.status != "ok"]


def source_in(folder: Path) -> Path:
    """Commands share the default folder, so of a table and a single result the newer counts."""
    with _reading(folder):
        if not folder.is_dir():
            problem = "is not a directory" if folder.exists() else "does not exist"
            raise BadInput(f"{folder} {problem}; name the --out of a run, compare or sweep")
        found = [folder / name for name in (TABLE_FILE, RESULT_FILE) if (folder / name).exists()]
        if not found:
            raise BadInput(
                f"{folder} has neither {TABLE_FILE} nor {RESULT_FILE}; "
                "name the --out of a run, compare or sweep that finished"
            )
        return max(found, key=lambda file: file.stat().st_mtime_ns)


def load(folder: Path) -> Study:
    source = source_in(folder)
    with _reading(folder):
        if source.name == RESULT_FILE:
            return _read_result(source)
        return _read_batch(source, folder)


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"cannot read {error.filename or folder}: {error.strerror}") from None


def _read_result(file: Path) -> Study:
    try:
        document = json.loads(file.read_bytes())
        _require_schema(document["schema"], file)
        values = {name: _number(value) for name, value in dotted.flatten(document["stats"])}
        run = Run(str(document["target"]), str(document["design"]), "ok", values)
        settings: dict[str, Any] = dict(dotted.flatten(document["config"]))
        origin = {"host": document["host"]} | dict(dotted.flatten(document["provenance"]))
        origin.pop(PLUGIN_STATS, None)
        if document.get("power_cut_at") is not None:
            origin["power_cut_at"] = document["power_cut_at"]
        configs = {run.design: config_file.render(settings)}
        return Study(file.name, [run], (), configs, origin, _described([document["provenance"]]))
    except KeyError as error:
        raise BadInput(f"{file} lacks the field {error}; run the simulation again") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise BadInput(f"{file} is damaged ({error}); run the simulation again") from None


def _described(provenances: Iterable[dict[str, Any]]) -> Described:
    """A plug-in need not be loaded, since its runs record what its stats are."""
    recorded = [stat for own in provenances for stat in own.get(PLUGIN_STATS, ())]
    return {
        str(stat["name"]): (str(stat["unit"]), str(stat["meaning"]))
        for stat in (*stats.declared(), *recorded)
    }


def _read_batch(table: Path, folder: Path) -> Study:
    """A comparison keeps a result for each design; a sweep keeps one record for all."""
    header, rows = _read_table(table)
    designs = dict.fromkeys(row["design"] for _, row in rows if row["status"] == "ok")
    parts = [_result_of(design, folder) for design in designs]
    if whole := [part for part in parts if part]:
        study = _study(table, header, rows, whole[0].described)
        # Those of an earlier command may still be there.
        if [part.runs[0].stats for part in whole] == [run.stats for run in study.finished]:
            return _with_configs(study, whole)
    file = folder / RECORD_FILE
    if not file.is_file():
        return _study(table, header, rows, _described([]))
    try:
        record = json.loads(file.read_bytes())
        # Not resolved.toml, which a later `run` into the same folder replaces.
        configs = {"every design": str(record["config"])}
        origin = _sweep_origin(record["targets"])
        described = _described(entry["provenance"] for entry in record["targets"])
        axes = [_Axis.recorded(axis) for axis in record.get("axes", ())]
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise BadInput(f"{file} is damaged ({error}); run the sweep again") from None
    return replace(_study(table, header, rows, described, axes), configs=configs, origin=origin)


class _Axis(NamedTuple):
    """The columns of keys that move together, which are usually one."""

    keys: tuple[str, ...]
    multiples: dict[tuple[str, ...], str]  # by the cells, if each step was given as one

    @classmethod
    def recorded(cls, axis: dict[str, Any]) -> Self:
        steps = {
            (tuple(map(str, step["values"])), units.multiple(step["given"]))
            for step in axis["steps"]
            if config.takes_multiples(axis["keys"][0])
        }
        multiples = {cells: f"{float(times):g}x" for cells, times in steps if times is not None}
        # Where DRAM's latency varies too, one time may stand for two multiples.
        return cls(tuple(map(str, axis["keys"])), multiples if len(multiples) == len(steps) else {})

    def value(self, row: Mapping[str, str]) -> str:
        return self.multiples.get(tuple(row[key] for key in self.keys)) or self.resolved(row)

    def resolved(self, row: Mapping[str, str]) -> str:
        cells = [row[key] for key in self.keys]
        return JOINT.join(cells) if len(set(cells)) > 1 else cells[0]


_Rows = list[tuple[int, dict[str, str]]]  # each with its line


def _read_table(file: Path) -> tuple[list[str], _Rows]:
    rows = []
    with file.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        reader = csv.reader(stream)
        try:
            header = next(reader, [])
            if header[: len(_LABELS)] != _LABELS:
                raise ValueError(f"the columns must start with {','.join(_LABELS)}")
            for row in filter(None, reader):
                if len(row) != len(header):
                    raise ValueError(f"{len(row)} cells under {len(header)} columns")
                cells = dict(zip(header, map(_unguarded, row), strict=True))
                _require_schema(cells.pop("schema", SCHEMA), file)
                rows.append((reader.line_num, cells))
        except (ValueError, csv.Error) as error:
            raise BadInput(f"{file}:{max(reader.line_num, 1)}: {error}") from None
    if not rows:
        raise BadInput(f"{file} has no rows; run the compare or sweep again")
    return [name for name in header if name != "schema"], rows


def _unguarded(cell: str) -> str:
    return _FORMULA_GUARD.sub("", cell) if cell.startswith("'") else cell


def _study(
    file: Path, header: list[str], rows: _Rows, described: Described, axes: Sequence[_Axis] = ()
) -> Study:
    varied = list(takewhile(lambda name: name not in described, header[len(_LABELS) :]))
    if [key for axis in axes for key in axis.keys] != varied:
        axes = [_Axis((key,), {}) for key in varied]
    seeds = [axis for axis in axes if not set(axis.keys).isdisjoint(_SEEDS)]
    keyed = {",".join(axis.keys): axis for axis in axes if axis not in seeds}
    names = header[len(_LABELS) + len(varied) :]
    runs = []
    times: dict[str, dict[str, list[str]]] = {}
    for line, row in rows:
        try:
            ok = row["status"] == "ok"
            measured = {name: _number(row[name]) for name in names if ok and row[name]}
        except ValueError as error:
            raise BadInput(f"{file}:{line}: {error}") from None
        point = tuple(axis.value(row) for axis in keyed.values())
        seed = ", ".join(axis.value(row) for axis in seeds)
        runs.append(Run(row["target"], row["design"], row["status"], measured, point, seed))
        for (key, axis), value in zip(keyed.items(), point, strict=True):
            if (time := axis.resolved(row)) != value:
                known = times.setdefault(key, {}).setdefault(value, [])
                known += [] if time in known else [time]
    return Study(file.name, runs, tuple(keyed), described=described, times=times)


def _with_configs(study: Study, parts: Sequence[Study]) -> Study:
    users: dict[str, list[str]] = {}
    for part in parts:
        ((design, text),) = part.configs.items()
        users.setdefault(text, []).append(design)
    configs = {", ".join(designs): text for text, designs in users.items()}
    return replace(study, configs=configs, origin=parts[0].origin)


def _sweep_origin(targets: list[dict[str, Any]]) -> dict[str, object]:
    """What all targets share is given once, and the rest under each target's name."""
    origins = {
        f"{entry['target']} on {entry['host']}": {"host": entry["host"]} | entry["provenance"]
        for entry in targets
    }
    shared: dict[str, object] = {}
    own: dict[str, object] = {}
    for subject, origin in origins.items():
        for name, value in origin.items():
            if name in ("workload", PLUGIN_STATS):
                continue  # the arguments and the plots say the same
            label = "first row's arguments" if name == "arguments" else name
            if all(other.get(name) == value for other in origins.values()):
                shared[label] = value
            else:
                own[f"{subject}: {label}"] = value
    return shared | own


def _result_of(design: str, folder: Path) -> Study | None:
    file = folder / design / RESULT_FILE
    return _read_result(file) if re.fullmatch(r"[\w+-]{1,200}", design) and file.is_file() else None


def _require_schema(schema: Any, file: Path) -> None:
    if int(schema) > SCHEMA:
        raise BadInput(f"{file} has schema {schema}, and this sspsim reads {SCHEMA}; upgrade it")


def _number(value: Any) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"the stat {value!r} is not a number")
    return number
