"""Fills page.html, whose every value the template engine escapes."""

import base64
import math
import shlex
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import jinja2

from sspsim.hosts import stats
from sspsim.hosts.stats import TOTAL_WRITES
from sspsim.report.drawing import Picture
from sspsim.report.intervals import CONFIDENCE, Spread
from sspsim.report.measures import Measure, Measures, distinct
from sspsim.report.plots import Plan
from sspsim.report.study import Study
from sspsim.results import diagnostics, steady_state

_MOST_ROWS = 1000  # of a table; a browser is slow to lay out many more
_MOST_NAMED = 12


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    numeric: range  # the columns that are set to the right
    hidden: int = 0


def render(measures: Measures, plan: Plan, pictures: Sequence[Picture], plots_folder: str) -> str:
    study = measures.study
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = files("sspsim.report").joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        study=study,
        title=_some(distinct(run.target for run in study.runs)),
        scope=_scope(study),
        warnings=[] if "power_cut_at" in study.origin else _warnings(study),
        seeds=_about_seeds(measures),
        results=_results(study, measures),
        means=_means(measures),
        failures=_failures(study),
        stats=_every_stat(measures),
        origin={name: text for name, value in study.origin.items() if (text := _plain(value))},
        plan=plan,
        pictures={picture.plot.name: picture for picture in pictures},
        plots_folder=plots_folder,
    )


def _warnings(study: Study) -> list[str]:
    runs = study.finished
    found = diagnostics.persistence_warnings((run.target, run.design, run.stats) for run in runs)
    if drifting := [run for run in runs if steady_state.drifts(run.stats)]:
        found.append(
            f"{len(drifting):,} run(s), such as {drifting[0].target} under {drifting[0].design}, "
            "did not reach a steady state; run longer, or warm up for longer"
        )
    return found


def _scope(study: Study) -> dict[str, str]:
    values = {"designs": [run.design for run in study.runs]}
    for index, key in enumerate(study.keys):
        values[_heading(key)] = [_value(study, key, run.point[index]) for run in study.runs]
    values["seeds"] = [run.seed for run in study.runs if run.seed]
    return {name: _some(distinct(own)) for name, own in values.items() if own}


def _heading(key: str) -> str:
    return key.replace(",", ", ")


def _value(study: Study, key: str, value: str) -> str:
    times = study.times.get(key, {}).get(value)
    return f"{value} ({_some(times)})" if times else value


def _point(study: Study, point: Sequence[str]) -> list[str]:
    return [_value(study, key, value) for key, value in zip(study.keys, point, strict=True)]


def _about_seeds(measures: Measures) -> str:
    """What the marks around a value mean, which depends on how many seeds it has."""
    counts = {len(runs) for designs in measures.cases.values() for runs in designs.values()}
    most = max(counts, default=0)
    if most == 1:
        return "Each value is one run, so it has no confidence interval. Three seeds give one."
    said = [f"Values are means over {'up to ' * (len(counts) > 1)}{most} seeds."] if most else []
    if most > 2:
        said.append(
            f"A whisker, or a range in a table, is the mean's {CONFIDENCE:.0%} confidence interval."
        )
    if most == 2 or (most > 2 and measures.study.failed):
        said.append("Two seeds are too few for an interval, so two dots show their two values.")
    return " ".join(said)


def _ratios(measures: Measures) -> dict[str, Measure]:
    if len(measures.designs) < 2:
        return {}
    ratios = [measures.speed_up(), *map(measures.relative, measures.chosen.values())]
    runs = measures.study.finished
    return {own.what: own for own in ratios if any(own.of(run) is not None for run in runs)}


def _means(measures: Measures) -> Table | None:
    """The numbers behind the last group of bars, and behind the summary curves."""
    if len(measures.averaged) < 2 or not (ratios := _ratios(measures)):
        return None
    writes = measures.relative(measures.share(TOTAL_WRITES)._replace(what="NVRAM writes"))
    ratios[writes.what] = writes
    cells = [(point, design) for point in measures.points for design in measures.designs]
    rows = [
        [
            *_point(measures.study, point),
            design,
            *(_spread(measures.over_targets(point, design, own)) for own in ratios.values()),
        ]
        for point, design in cells[:_MOST_ROWS]
    ]
    header = [*map(_heading, measures.keys), "design", *ratios]
    return Table(header, rows, range(len(measures.keys) + 1, len(header)), len(cells) - len(rows))


def _results(study: Study, measures: Measures) -> Table:
    stat = measures.stat
    columns = {"transactions per second" if measures.transactional else "cycles": measures.speed()}
    columns |= _ratios(measures) | measures.chosen
    columns[f"NVRAM writes {measures.per}"] = measures.share(TOTAL_WRITES)
    if any(run.stats.get(stats.FALLBACKS) for run in study.finished):
        columns["sections that fell back"] = stat(stats.FALLBACKS)
    columns["median commit, cycles"] = stat("commit_latency.p50")
    columns["99th percentile"] = stat("commit_latency.p99")
    columns["writes to the most written line"] = stat("wear.max_line")

    labels = ["target", *map(_heading, measures.keys), "design"]
    header = [*labels, *(["seeds"] if measures.seeded else []), *columns]
    cells = [(case, design) for case, designs in measures.cases.items() for design in designs]
    rows = []
    for case, design in cells[:_MOST_ROWS]:
        seeds = [str(len(measures.cases[case][design]))] if measures.seeded else []
        figures = [_spread(measures.spread(case, design, column)) for column in columns.values()]
        rows.append([case.target, *_point(study, case.point), design, *seeds, *figures])
    return Table(header, rows, range(len(labels), len(header)), len(cells) - len(rows))


def _failures(study: Study) -> Table:
    failed = study.failed
    seeded = any(run.seed for run in failed)
    rows = [
        [run.target, *_point(study, run.point), run.design, *[run.seed] * seeded, run.status]
        for run in failed[:_MOST_ROWS]
    ]
    header = ["target", *map(_heading, study.keys), "design", *["seed"] * seeded, "status"]
    return Table(header, rows, range(0), len(failed) - len(rows))


def _every_stat(measures: Measures) -> Table | None:
    """Only for one target at one point, where a column for each design holds them all."""
    if len(measures.cases) != 1:
        return None
    (case,) = measures.cases
    stat = measures.stat
    rows = [
        [
            name,
            *(_spread(measures.spread(case, design, stat(name))) for design in measures.designs),
            *measures.study.described.get(name, ("", "")),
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
    between = "and" if spread.pair else "to"
    return f"{_number(spread.mean)}\n{_brief(spread.low)} {between} {_brief(spread.high)}"


def _brief(value: float) -> str:
    return f"{value / 1e6:,.2f}M" if value >= 1e6 else _number(value)


def _number(value: float) -> str:
    if abs(value) >= 100 or math.isclose(value, round(value)):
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
