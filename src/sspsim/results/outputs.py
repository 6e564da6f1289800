"""The names in an output folder, and how the files of a run get there."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from sspsim import results
from sspsim.config import config_file
from sspsim.hosts.gem5.host import FOLDER as GEM5_FOLDER
from sspsim.hosts.interface import Job
from sspsim.native import BadInput
from sspsim.paths import PathOrName
from sspsim.results import Result, breakdowns
from sspsim.results.folder import MANIFEST, Folder

RESULT_FILE = "result.json"
TABLE_FILE = "results.csv"
CONFIG_FILE = "resolved.toml"
RECORD_FILE = "sweep.json"
PAGE_FILE = "report.html"
PLOTS_FOLDER = "plots"
BREAKDOWN_FILES = {name: f"{name}.csv" for name in breakdowns.NAMES}


def files_of(result: Result, within: str = "") -> dict[str, str]:
    return {
        **{
            within + BREAKDOWN_FILES[name]: results.table_to_csv(rows)
            for name, rows in result.breakdowns.items()
        },
        within + CONFIG_FILE: config_file.render(result.config),
        within + RESULT_FILE: results.to_json(result),
    }


def require_distinct_paths(job: Job, out: PathOrName | None) -> None:
    """No output of a run may overwrite another, or the guest's binary."""
    written = list(job.memory_traces().values())
    if out is not None:
        own = (RESULT_FILE, CONFIG_FILE, MANIFEST, GEM5_FOLDER, *BREAKDOWN_FILES.values())
        written += [Path(out, name) for name in own]
    written += [file.with_name(f"{file.name}.previous") for file in written]
    taken = {file.resolve() for file in written}
    folders = {Path(folder).resolve() for folder in (out, job.memory_trace) if folder is not None}
    named = {"the binary": job.target.binary, "--image": job.image, "--trace": job.trace}
    named["--event-trace"] = job.event_trace.file if job.event_trace else None
    for flag, file in named.items():
        if file is not None and (place := file.resolve()):
            if place in folders or place in taken or place.parent in taken:
                raise BadInput(f"{flag} {file} would meet another file of this run; rename it")
            taken.add(place)


def open_folders(
    stack: ExitStack, out: PathOrName | None, traces: PathOrName | None
) -> tuple[Folder | None, Folder | None]:
    """Locks both folders, which may be the same, in a fixed order that prevents deadlock."""
    flags = {"--memory-trace": traces, "--out": out}
    wanted = {Path(p).resolve(): Folder(p, flag) for flag, p in flags.items() if p is not None}
    for place in sorted(wanted):
        stack.enter_context(wanted[place])
    first, second = (
        None if path is None else wanted[Path(path).resolve()] for path in (out, traces)
    )
    return first, second


def retire_table(folder: Folder) -> None:
    """Renames or removes the files that an earlier compare or sweep wrote beside its table."""
    names = (RESULT_FILE, CONFIG_FILE, *BREAKDOWN_FILES.values())
    of_designs = [file for name in names for file in folder.own(f"*/{name}")]
    folder.retire([RECORD_FILE, *of_designs])
    folder.remove(folder.own(f"*/{GEM5_FOLDER}/*"))
    remove_report(folder)


def remove_report(folder: Folder) -> None:
    folder.remove([PAGE_FILE, *folder.own(f"{PLOTS_FOLDER}/*")])


@contextmanager
def collecting_gem5_files(job: Job, folder: Folder | None, within: str = "") -> Iterator[Job]:
    """Gives a copy of the job whose gem5 output is saved in the folder, even if the run fails."""
    if folder is None or job.host.name == "engine":
        yield job
        return
    folder.remove(folder.own(f"{within}{GEM5_FOLDER}/*"))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            yield replace(job, folder=Path(scratch))
        finally:
            left = [file for file in sorted(Path(scratch).rglob("*")) if file.is_file()]
            files = {within + str(file.relative_to(scratch)): file.read_bytes() for file in left}
            folder.write(files, sync=False)
