"""`sspsim paper`: a paper's figures and tables made again, with a scorecard of its claims."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from sspsim import spelling
from sspsim.execution import jobs, run_store, runner
from sspsim.execution.jobs import JobOptions
from sspsim.native import BadInput
from sspsim.paper import lpmo, recow, spht
from sspsim.paper.common import rows, scorecard
from sspsim.paper.common.lab import SET_UPS, Bench, Lab
from sspsim.paper.common.rows import Row
from sspsim.paper.common.scale import LAYOUTS, MAPPING, SCALES, SKEW
from sspsim.paper.common.scorecard import headline
from sspsim.paper.ssp import claims, further, heap_size, in_gem5, published, tuning
from sspsim.paths import PathOrName
from sspsim.results import cautions, provenance
from sspsim.results.folder import Folder

__all__ = ["DEFAULT_CACHE", "PAPERS", "SCALES", "SCORECARD_FILE", "headline", "reproduce"]

PAPERS = ("ssp", "recow", "spht", "lpmo")
SCORECARD_FILE = "scorecard.csv"
DEFAULT_CACHE = "sspsim-out/cache"


def reproduce(
    paper: str = "ssp",
    *,
    out: PathOrName,
    scale: str = "quick",
    cache: PathOrName = DEFAULT_CACHE,
    config: PathOrName | None = None,
    settings: Mapping[str, object] | None = None,
    tx: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    host: str = "engine",
    gem5: PathOrName | None = None,
    progress: bool = False,
) -> list[Row]:
    """Write every table and figure to `out`, and return the scorecard's rows.

    Heaps and finished runs stay in `cache`, so a second call simulates only what is missing.
    `config` and `settings` change the paper's machine, `tx` the scale's, and `seed` the first seed.

    With `host="gem5"` it makes SSP's Figures 5 to 8 on both hosts, and returns Figure 5's
    speed-ups on each. `gem5` is the binary, by default $GEM5.
    """
    spelling.choose("paper", paper, PAPERS)
    scale = spelling.choose("scale", scale, SCALES)
    workers = runner.default_workers() if workers is None else workers
    jobs.require_count("--jobs", workers, 1, runner.MOST_WORKERS)
    simulator = jobs.choose_host(host, gem5)
    last = "scorecard" if simulator.name == "engine" else in_gem5.SPEED_UPS
    if simulator.name == "gem5" and paper != "ssp":
        raise BadInput(f"{paper} needs software designs, which gem5 cannot run; drop --host gem5")
    if simulator.name == "gem5" and Path(out, SCORECARD_FILE).exists():
        raise BadInput(f"{out} holds the engine's study; give gem5's another --out")
    # This job never runs. Planning it checks the user's machine and resolves its settings.
    options = JobOptions(config=config, settings=settings, threads=1, tx=0, size=1, seed=seed)
    (job,) = jobs.plan("sps", ["ssp"], options, simulator)
    machine = job.config.spelt(sorted(job.config.explicit - {"sim.seed"}))
    scales, laboratory, study = {
        "ssp": (SCALES, Lab, _study_ssp),
        "recow": (recow.SCALES, recow.OptaneLab, recow.study),
        "spht": (spht.SCALES, spht.PagingLab, spht.study),
        "lpmo": (lpmo.SCALES, lpmo.ObjectLab, lpmo.study),
    }[paper]
    sizes = scales[scale]
    if tx is not None:
        jobs.require_count("--tx", tx, 1)
        sizes = replace(sizes, tx=tx)
    first_seed = job.config.values["sim.seed"]
    lab = laboratory(sizes, run_store.Store(Path(cache)), workers, progress, machine, first_seed)
    origin = provenance.describe(job)

    with Folder(out) as folder:
        record: dict[str, object] = {}
        if simulator.name == "engine":
            tables, pictures = study(lab)
        else:
            tables, pictures, record["gem5"] = in_gem5.study(lab, simulator)
        record |= {
            "scale": {"name": scale} | asdict(lab.scale),
            "machine": lab.machine,
            "first_seed": first_seed,
            "simulations": len(lab.costs),
            "cpu_seconds": round(sum(lab.costs.values())),
        } | {name: origin[name] for name in ("version", "commit", "simulator_sha256", "platform")}
        if paper == "ssp":
            record["papers_set_up"] = {"settings": MAPPING, "layouts": LAYOUTS, "skew": SKEW}
        cautions.about_unread(job.config.chosen, lab.keys_read)
        # One table goes first and comes back last, so a folder that has it is whole.
        folder.remove(f"{name}.csv" for name in (last, in_gem5.SPEED_UPS))
        ordered = sorted(tables.items(), key=lambda item: item[0] == last)
        folder.write(
            {f"{name}.svg": picture for name, picture in pictures.items()}
            | {"provenance.json": json.dumps(record, indent=2) + "\n"}
            | {f"{name}.csv": rows.to_csv(table) for name, table in ordered}
        )
    return tables[last]


def _study_ssp(lab: Lab) -> tuple[dict[str, list[Row]], dict[str, str]]:
    tables = {"redo_tuning": tuning.tune(lab)}
    tables["heap_size"] = lab.gather("the heap's size", lambda: heap_size.table(lab))
    tables["hardware_cost"] = published.hardware(lab)
    tables |= lab.gather("the paper's figures", lambda: _in_each_set_up(lab, published.tables))
    tables |= lab.gather("further studies", lambda: _in_each_set_up(lab, further.tables))
    tables |= lab.gather("causes of differences", lambda: scorecard.tables(lab, claims.CLAIMS))

    from sspsim.paper.ssp import (
        figures,
    )  # slow to import, and it starts threads, which fork dislikes

    return tables, figures.draw(tables)


def _in_each_set_up(
    lab: Lab, study: Callable[[Sequence[Bench]], dict[str, list[Row]]]
) -> dict[str, list[Row]]:
    tables: dict[str, list[Row]] = {}
    for setup, change in SET_UPS.items():
        for name, table in study(lab.benches(change)).items():
            tables.setdefault(name, []).extend({"setup": setup, **row} for row in table)
    return tables
