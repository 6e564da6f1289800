"""Reads the folder of a `run`, a `compare` or a `sweep` into one form."""

import csv
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from sspsim.config import config_file, dotted
from sspsim.hosts import stats
from sspsim.native import BadInput
from sspsim.results import SCHEMA
from sspsim.results.outputs import RECORD_FILE, RESULT_FILE, TABLE_FILE

_LABELS = ["target", "design", "status"]
_SEEDS = ("seed", "sim.seed")
# The apostrophe with which results.csv keeps a spreadsheet from running a cell.
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+@-])")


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
    keys: tuple[str, ...] = ()  # what was varied, apart from the seed
    configs: dict[str, str] = field(default_factory=dict)  # TOML, by the designs that used it
    origin: dict[str, object] = field(default_factory=dict)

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
        return _with_configs(_read_table(source), folder)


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
        config: dict[str, Any] = dict(dotted.flatten(document["config"]))
        origin = {"host": document["host"]} | dict(dotted.flatten(document["provenance"]))
        if document.get("power_cut_at") is not None:
            origin["power_cut_at"] = document["power_cut_at"]
        return Study(file.name, [run], (), {run.design: config_file.render(config)}, origin)
    except KeyError as error:
        raise BadInput(f"{file} lacks the field {error}; run the simulation again") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise BadInput(f"{file} is damaged ({error}); run the simulation again") from None


def _read_table(file: Path) -> Study:
    with file.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        reader = csv.reader(stream)
        try:
            header = next(reader, [])
            if header[: len(_LABELS)] != _LABELS:
                raise ValueError(f"the columns must start with {','.join(_LABELS)}")
            known = {stat["name"] for stat in stats.declared()} | {"schema"}
            varied = list(takewhile(lambda name: name not in known, header[len(_LABELS) :]))
            runs = [_read_row(header, varied, row, file) for row in reader if row]
        except (ValueError, csv.Error) as error:
            raise BadInput(f"{file}:{max(reader.line_num, 1)}: {error}") from None
    if not runs:
        raise BadInput(f"{file} has no rows; run the compare or sweep again")
    return Study(file.name, runs, tuple(key for key in varied if key not in _SEEDS))


def _read_row(header: list[str], varied: list[str], row: list[str], file: Path) -> Run:
    if len(row) != len(header):
        raise ValueError(f"{len(row)} cells under {len(header)} columns")
    cells = dict(zip(header, row, strict=True))
    _require_schema(cells.pop("schema", SCHEMA), file)
    labels = {name: _FORMULA_GUARD.sub("", cells.pop(name)) for name in (*_LABELS, *varied)}
    measured = cells if labels["status"] == "ok" else {}
    return Run(
        labels["target"],
        labels["design"],
        labels["status"],
        {name: _number(cell) for name, cell in measured.items() if cell},
        tuple(labels[key] for key in varied if key not in _SEEDS),
        ", ".join(labels[key] for key in varied if key in _SEEDS),
    )


def _with_configs(study: Study, folder: Path) -> Study:
    """A comparison keeps a result for each design; a sweep keeps one config for all."""
    compared = all(_has_own_folder(run, folder) for run in study.runs)
    parts = [_result_of(run, folder) for run in study.finished] if compared else []
    if compared and not study.keys and None not in parts:
        users: dict[str, list[str]] = {}
        origin: dict[str, object] = {}
        for part in filter(None, parts):
            ((design, text),) = part.configs.items()
            users.setdefault(text, []).append(design)
            origin = origin or part.origin
        configs = {", ".join(designs): text for text, designs in users.items()}
        return replace(study, configs=configs, origin=origin)
    file = folder / RECORD_FILE
    if not file.is_file():
        return study
    # Not resolved.toml, which a later `run` into the same folder replaces.
    try:
        record = json.loads(file.read_bytes())
        configs = {"every design": str(record["config"])}
        return replace(study, configs=configs, origin=_sweep_origin(record["targets"]))
    except (ValueError, TypeError, KeyError) as error:
        raise BadInput(f"{file} is damaged ({error}); run the sweep again") from None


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
            if name == "workload":
                continue  # the arguments say the same
            label = "first row's arguments" if name == "arguments" else name
            if all(other.get(name) == value for other in origins.values()):
                shared[label] = value
            else:
                own[f"{subject}: {label}"] = value
    return shared | own


def _has_own_folder(run: Run, folder: Path) -> bool:
    return re.fullmatch(r"[\w+-]{1,200}", run.design) is not None and (folder / run.design).is_dir()


def _result_of(run: Run, folder: Path) -> Study | None:
    """None if the design's result is missing, or is an earlier command's."""
    file = folder / run.design / RESULT_FILE
    part = _read_result(file) if file.is_file() else None
    return part if part is not None and part.runs[0].stats == run.stats else None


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
