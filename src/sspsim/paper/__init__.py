"""`sspsim paper`: a paper's figures and tables made again, with a scorecard of its claims.

Every package or module in this folder, apart from `common`, is a paper. Its name is the paper's
name on the command line, and it defines PAPER, a `common.study.Paper`.
"""

import importlib
import json
import pkgutil
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sspsim import spelling
from sspsim.execution import jobs, run_store, runner
from sspsim.execution.jobs import JobOptions
from sspsim.native import BadInput
from sspsim.paper.common import rows
from sspsim.paper.common.rows import Row
from sspsim.paper.common.study import SCORECARD, SPEED_UPS, Paper
from sspsim.paths import PathOrName
from sspsim.results import diagnostics, provenance
from sspsim.results.folder import Folder

DEFAULT_PAPER = "ssp"
DEFAULT_CACHE = "sspsim-out/cache"
SCORECARD_FILE = f"{SCORECARD}.csv"


def names() -> list[str]:
    """The papers, without importing any."""
    return sorted(found.name for found in pkgutil.iter_modules(__path__) if found.name != "common")


def load(name: str) -> Paper[Any]:
    module = importlib.import_module(f"{__name__}.{spelling.choose('paper', name, names())}")
    paper: Paper[Any] = module.PAPER
    return paper


def reproduce(
    name: str = DEFAULT_PAPER,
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

    With `host="gem5"` it runs the paper's Gem5Study instead, and returns that study's speed-ups.
    `gem5` is the binary, by default $GEM5.
    """
    paper = load(name)
    scale = spelling.choose("scale", scale, paper.scales)
    workers = runner.default_workers() if workers is None else workers
    jobs.require_count("--jobs", workers, 1, runner.MOST_WORKERS)
    simulator = jobs.choose_host(host, gem5)
    in_gem5 = paper.in_gem5 if simulator.name == "gem5" else None
    if simulator.name == "gem5" and in_gem5 is None:
        raise BadInput(f"{name} needs software designs, which gem5 cannot run; drop --host gem5")
    if in_gem5 is not None and Path(out, SCORECARD_FILE).exists():
        raise BadInput(f"{out} holds the engine's study; give gem5's another --out")
    # This job never runs. Planning it checks the user's machine and resolves its settings.
    options = JobOptions(config=config, settings=settings, threads=1, tx=0, size=1, seed=seed)
    (job,) = jobs.plan("sps", ["ssp"], options, simulator)
    machine = job.config.formatted(sorted(job.config.explicit - {"sim.seed"}))
    sizes = paper.scales[scale]
    if tx is not None:
        jobs.require_count("--tx", tx, 1)
        sizes = replace(sizes, tx=tx)
    first_seed = job.config.values["sim.seed"]
    lab = paper.lab(sizes, run_store.Store(Path(cache)), workers, progress, machine, first_seed)
    origin = provenance.describe(job)

    with Folder(out) as folder:
        record: dict[str, object] = {}
        if in_gem5 is None:
            tables, pictures = paper.study(lab)
        else:
            tables, pictures, record["gem5"] = in_gem5.run(lab, simulator)
        record |= {
            "scale": {"name": scale} | asdict(lab.scale),
            "machine": lab.machine,
            "first_seed": first_seed,
            "pilots": lab.pilots(),
            "simulations": len(lab.costs),
            "cpu_seconds": round(sum(lab.costs.values())),
        } | {key: origin[key] for key in ("version", "commit", "simulator_sha256", "platform")}
        record |= paper.provenance
        diagnostics.warn_of_unread_keys(job.config.chosen, lab.keys_read)
        # The main table is removed first and written last, so a folder that has it is complete.
        last = SCORECARD if in_gem5 is None else SPEED_UPS
        folder.remove(f"{stem}.csv" for stem in (last, SPEED_UPS))
        ordered = sorted(tables.items(), key=lambda item: item[0] == last)
        folder.write(
            {f"{stem}.svg": picture for stem, picture in pictures.items()}
            | {"provenance.json": json.dumps(record, indent=2) + "\n"}
            | {f"{stem}.csv": rows.to_csv(table) for stem, table in ordered}
        )
    return tables[last]
