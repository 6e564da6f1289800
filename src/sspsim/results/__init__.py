"""A run's result, and its JSON and CSV forms. The submodules save results in a folder."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sspsim.config import dotted
from sspsim.config.units import Value
from sspsim.hosts import stats
from sspsim.results import frames

if TYPE_CHECKING:
    import pandas

# Incremented when a field of result.json or a column of results.csv changes meaning or goes away.
SCHEMA = 1


@dataclass(frozen=True)
class Result:
    """A run that finished. `config` and `stats` are flat, with dotted names."""

    target: str
    design: str
    host: str
    config: dict[str, Value]
    provenance: dict[str, object]
    stats: dict[str, float]
    output: str = ""  # the guest's stdout and stderr, if they were captured
    power_cut_at: int | None = None  # the write at which `crash_at` ended the run early
    varied: dict[str, Value] = field(default_factory=dict)  # this point of a sweep
    # The host's "seconds" for it, and whether it was "shared". None if the run came from a cache.
    setup: dict[str, float] | None = field(default=None, compare=False)
    # The rows of "profile", "cores" and "intervals", where those were asked for.
    breakdowns: dict[str, list[dict[str, Value]]] = field(default_factory=dict)

    @property
    def status(self) -> str:
        return "ok"

    def to_pandas(self) -> pandas.DataFrame:
        """One row, with the columns of `Runs.to_pandas`."""
        return Runs([self]).to_pandas()


@dataclass(frozen=True)
class Failure:
    """A run that did not finish. It has no stats, so none can be misread."""

    target: str
    design: str
    reason: str
    output: str
    varied: dict[str, Value] = field(default_factory=dict)

    @property
    def status(self) -> str:
        return "failed: " + " ".join(self.reason.split())


class Runs(list[Result | Failure]):
    """The runs of a comparison or a sweep, in the order of results.csv."""

    def rows(self) -> list[dict[str, Value]]:
        """A flat dict for each run. A failure has no stats."""
        return [_labels(run) | _stats(run) for run in self]

    def to_pandas(self) -> pandas.DataFrame:
        """`rows`, and for each varied key with a unit a numeric column, such as "l3.size [B]"."""
        numbers = frames.numeric_columns([run.varied for run in self])
        rows = zip(self, numbers, strict=True)
        flat = [_labels(run) | numeric | _stats(run) for run, numeric in rows]
        return frames.frame(flat, _columns(self, numbers[0] if numbers else ()))


def to_json(result: Result) -> str:
    document = {
        "schema": SCHEMA,
        "target": result.target,
        "design": result.design,
        "host": result.host,
        "config": dotted.nest(result.config),
        "provenance": result.provenance,
        "power_cut_at": result.power_cut_at,
        "setup": result.setup,
        "stats": dotted.nest(result.stats),
    }
    return json.dumps(document, indent=2) + "\n"


def to_csv(runs: Sequence[Result | Failure]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, [*_columns(runs), "schema"])
    writer.writeheader()
    for run in runs:
        labels = {column: _as_text(label) for column, label in _labels(run).items()}
        writer.writerow(labels | _stats(run) | {"schema": SCHEMA})
    return text.getvalue()


def table_to_csv(rows: Sequence[dict[str, Value]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]) if rows else [])
    writer.writeheader()
    for row in rows:
        writer.writerow({k: _as_text(v) if isinstance(v, str) else v for k, v in row.items()})
    return text.getvalue()


def _labels(run: Result | Failure) -> dict[str, Value]:
    return {"target": run.target, "design": run.design, "status": run.status, **run.varied}


def _stats(run: Result | Failure) -> dict[str, Value]:
    return dict(run.stats) if isinstance(run, Result) else {}


def _columns(runs: Sequence[Result | Failure], extra: Iterable[str] = ()) -> list[str]:
    """Every declared stat has a column, whichever designs ran."""
    varied = [key for run in runs[:1] for key in run.varied]
    declared = [stat["name"] for stat in stats.declared()]
    others = {name: None for run in runs if isinstance(run, Result) for name in run.stats}
    return list(dict.fromkeys(["target", "design", "status", *varied, *extra, *declared, *others]))


def _as_text(value: Value) -> str:
    """Keeps a spreadsheet from running a cell as a formula."""
    cell = str(value).lower() if isinstance(value, bool) else str(value)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
