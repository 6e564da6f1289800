"""Fills page.html, whose every value the template engine escapes."""

import base64
import shlex
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import jinja2

from sspsim.hosts import stats
from sspsim.hosts.stats import TOTAL_WRITES
from sspsim.report.drawing import Picture
from sspsim.report.measures import Measure, Measures, Spread, distinct, stat
from sspsim.report.study import Study
from sspsim.results import diagnostics

_MOST_ROWS = 1000  # of a table; a browser is slow to lay out many more
_MOST_NAMED = 12


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    numeric: range  # the columns that are set to the right
    hidden: int = 0


def render(study: Study, pictures: Sequence[Picture], plots_folder: str) -> str:
    measures = Measures(study)
    finished = ((run.target, run.design, run.stats) for run in study.finished)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = files("sspsim.report").joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        study=study,
        title=_some(distinct(run.target for run in study.runs)),
        scope=_scope(study),
        warnings=[]
        if "power_cut_at" in study.origin
        else diagnostics.persistence_warnings(finished),
        seeded=measures.seeded,
        results=_results(study, measures),
        failures=_failures(study),
        stats=_every_stat(measures),
        origin={name: text for name, value in study.origin.items() if (text := _plain(value))},
        pictures=pictures,
        plots_folder=plots_folder,
    )


def _scope(study: Study) -> dict[str, str]:
    values = {"designs": [run.design for run in study.runs]}
    for index, key in enumerate(study.keys):
        values[key] = [run.point[index] for run in study.runs]
    values["seeds"] = [run.seed for run in study.runs if run.seed]
    return {name: _some(distinct(own)) for name, own in values.items() if own}


def _results(study: Study, measures: Measures) -> Table:
    columns: dict[str, Measure] = {}
    if measures.transactional:
        columns["transactions per second"] = stat("tx_per_second")
    else:
        columns["cycles"] = stat("cycles")
    if len(measures.designs) > 1:
        columns[f"speed-up over {measures.baseline}"] = measures.speed_up
    columns[f"NVRAM writes {measures.per}"] = measures.share(TOTAL_WRITES)
    if any(run.stats.get(stats.FALLBACKS) for run in study.finished):
        columns["sections that fell back"] = stat(stats.FALLBACKS)
    columns["median commit, cycles"] = stat("commit_latency.p50")
    columns["99th percentile"] = stat("commit_latency.p99")
    columns["writes to the most written line"] = stat("wear.max_line")

    labels = ["target", *measures.keys, "design"]
    header = [*labels, *(["seeds"] if measures.seeded else []), *columns]
    cells = [(case, design) for case, designs in measures.cases.items() for design in designs]
    rows = []
    for case, design in cells[:_MOST_ROWS]:
        seeds = [str(len(measures.cases[case][design]))] if measures.seeded else []
        figures = [_spread(measures.spread(case, design, column)) for column in columns.values()]
        rows.append([case.target, *case.point, design, *seeds, *figures])
    return Table(header, rows, range(len(labels), len(header)), len(cells) - len(rows))


def _failures(study: Study) -> Table:
    failed = study.failed
    seeded = any(run.seed for run in failed)
    rows = [
        [run.target, *run.point, run.design, *([run.seed] if seeded else []), run.status]
        for run in failed[:_MOST_ROWS]
    ]
    header = ["target", *study.keys, "design", *(["seed"] if seeded else []), "status"]
    return Table(header, rows, range(0), len(failed) - len(rows))


def _every_stat(measures: Measures) -> Table | None:
    """Only for one target at one point, where a column for each design holds them all."""
    if len(measures.cases) != 1:
        return None
    (case,) = measures.cases
    declared = {info["name"]: [info["unit"], info["meaning"]] for info in stats.declared()}
    rows = [
        [
            name,
            *(_spread(measures.spread(case, design, stat(name))) for design in measures.designs),
            *declared.get(name, ["", ""]),
        ]
        for name in measures.names
    ]
    header = ["stat", *measures.designs, "unit", "meaning"]
    return Table(header, rows, range(1, 1 + len(measures.designs)))


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return "\N{EN DASH}"
    if spread.low == spread.high:
        return _number(spread.mean)
    return f"{_number(spread.mean)}\n{_brief(spread.low)} to {_brief(spread.high)}"


def _brief(value: float) -> str:
    return f"{value / 1e6:,.2f}M" if value >= 1e6 else _number(value)


def _number(value: float) -> str:
    if abs(value) >= 100 or value.is_integer():
        return f"{value:,.0f}"
    return f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.3g}"


def _some(names: Sequence[str]) -> str:
    if len(names) <= _MOST_NAMED:
        return ", ".join(names)
    return f"{', '.join(names[:3])}, \N{HORIZONTAL ELLIPSIS} {names[-1]} ({len(names):,} in all)"


def _plain(value: object) -> str:
    if isinstance(value, list):
        return shlex.join(map(str, value))
    return "" if value is None else str(value)
