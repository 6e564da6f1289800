"""`sspsim report`: one page and its plots, made from a folder of results."""

from collections.abc import Sequence
from pathlib import Path

from sspsim.messages import warn
from sspsim.paths import PathOrName
from sspsim.report.measures import Measures
from sspsim.report.plots import plan
from sspsim.report.study import load, source_in
from sspsim.results import outputs
from sspsim.results.folder import Folder
from sspsim.results.outputs import PAGE_FILE, PLOTS_FOLDER

__all__ = ["report"]


def report(
    folder: PathOrName, *, baseline: str | None = None, stat: str | Sequence[str] = ()
) -> Path:
    """Write report.html and plots/ into a folder that `run`, `compare` or `sweep` wrote.

    Ratios are to the design `baseline`: by default "undo", or else the first that finished. The
    page leads with each `stat`, which is a stat's name or a quotient: "tlb.misses/transactions".

    Returns the page's path. The results are only read, and the same ones give the same bytes.
    Raises BadInput if the folder has no usable results, lacks the baseline or a stat, or cannot be
    written to.
    """
    source_in(Path(folder))  # before the lock makes anything there
    with Folder(folder, "folder") as held:
        measures = Measures(load(held.path), baseline, [stat] if isinstance(stat, str) else stat)
        planned = plan(measures)
        # The page is removed first and written last, so it never stands beside stale plots.
        outputs.remove_report(held)
        held.claim([], replacing=[PAGE_FILE, f"{PLOTS_FOLDER}/{PAGE_FILE}"])

        # Slow to import, and they start threads, which a process that will fork must not have.
        from sspsim.report.drawing import draw
        from sspsim.report.page import render

        pictures = draw(planned.plots)
        files = {f"{PLOTS_FOLDER}/{picture.plot.name}.svg": picture.svg for picture in pictures}
        files |= {f"{PLOTS_FOLDER}/{picture.plot.name}.pdf": picture.pdf for picture in pictures}
        held.write(files, sync=False)  # a plot is quicker to draw again than a busy disk to flush
        held.write({PAGE_FILE: render(measures, planned, pictures, PLOTS_FOLDER)})
    for refusal in planned.refusals:
        warn(refusal)
    return held.path / PAGE_FILE
