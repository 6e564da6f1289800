"""The SSP paper's Figures 5 to 8 in gem5, each beside the engine's for the very same runs."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from sspsim.hosts.interface import Host
from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.rows import Row
from sspsim.paper.common.study import SPEED_UPS, Pictures, Tables
from sspsim.paper.ssp import metrics, published, tuning
from sspsim.paper.ssp.lab import MICRO, REDO_LOGS, SspLab


def study(lab: SspLab, host: Host) -> tuple[Tables, Pictures, object]:
    """The tables, the figures, and gem5's provenance. gem5 is slow, so only one seed is run."""
    lab.scale = replace(lab.scale, seeds=1)
    tables = {"redo_tuning": tuning.tune(lab, ["paper"])}
    labs = {"engine": lab, "gem5": lab.on(host)}
    for name, own in labs.items():
        analysis = functools.partial(published.figures_5_to_8, own.benches())
        for figure, table in own.gather(f"the figures, on {name}", analysis).items():
            tables.setdefault(figure, []).extend({"host": name, **row} for row in table)
    tables[SPEED_UPS] = _speed_ups(lab.bench(), labs["gem5"].bench())

    # Imported late: matplotlib starts threads, and the runs above need a process that can fork.
    from sspsim.paper.ssp import figures

    about = labs["gem5"].origin()["gem5"]
    assert isinstance(about, dict)
    names = {"gem5": f"gem5 {about['version']}", "engine": "The engine"}
    return tables, figures.draw(tables, "host", names), about


def _speed_ups(engine: Bench, gem5: Bench) -> list[Row]:
    """Figure 5's, of SSP over each log. The error is the engine's."""
    groups: dict[str, Sequence[str]] = {name: [name] for name in MICRO} | {"mean": MICRO}
    rows: list[Row] = []
    for threads in (1, 4):
        for label, workloads in groups.items():
            for baseline in ("undo", *REDO_LOGS):
                ours, theirs = (
                    metrics.speedup(bench.but(Change(threads=threads)), workloads, baseline)
                    for bench in (engine, gem5)
                )
                rows.append(
                    {
                        "threads": threads,
                        "workload": label,
                        "baseline": baseline,
                        "gem5": theirs,
                        "engine": ours,
                        "error_percent": 100 * (ours / theirs - 1),
                    }
                )
    return rows


def summary(speed_ups: Sequence[Row]) -> list[list[str]]:
    """The means as a table, each with the worst error among its workloads."""
    table = [["SSP over", "threads", "gem5", "engine", "worst error"]]
    for mean in (row for row in speed_ups if row["workload"] == "mean"):
        errors = [
            float(row["error_percent"])
            for row in speed_ups
            if (row["threads"], row["baseline"]) == (mean["threads"], mean["baseline"])
        ]
        ratios = [f"{mean[host]:.2f}" for host in ("gem5", "engine")]
        worst = f"{max(errors, key=abs):+.1f}%"
        table.append([str(mean["baseline"]), str(mean["threads"]), *ratios, worst])
    return table
