"""Results as text for a terminal."""

import shlex
from collections.abc import Sequence
from typing import cast

from sspsim.hosts.stats import FALLBACKS, TOTAL_WRITES, WRITES
from sspsim.results import Failure, Result, steady_state
from sspsim.results.crash_report import CrashReport

# The paper states its speed-ups over undo logging.
_BASELINE = "undo"
_FIRST_CAUSES = ("data", "log", "journal", "consolidation", "checkpoint")


def table(rows: Sequence[Sequence[str]], *, numeric: bool = False) -> str:
    """Aligned columns. With `numeric`, all but the first are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if numeric and index else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def of_run(result: Result, seconds: float) -> str:
    """`seconds` is the real time of the whole run."""
    stats = result.stats
    causes = ", ".join(f"{name.removeprefix(WRITES)} {stats[name]:,}" for name in _causes([result]))
    rows = [
        ["transactions", f"{stats['transactions']:,} ({stats['tx_per_second']:,.0f} per second)"],
        ["cycles", f"{stats['cycles']:,}"],
        ["instructions", f"{stats['instructions']:,}"],
        ["NVRAM writes", f"{stats[TOTAL_WRITES]:,}" + (f" ({causes})" if causes else "")],
        ["wall time", f"{seconds:.2f} s ({_parts_of_time([result])})"],
    ]
    if doubt := _doubt_of_steady_state([result]):
        rows.insert(-1, ["steady state", doubt])
    if warm := result.provenance.get("warmup"):
        rows.insert(0, ["warm-up", f"{warm:,} transactions"])
    if lone := stats["sections.allocator"]:
        rows.insert(1, ["allocator", f"{lone:,} more sections, of a lone pm_alloc or pm_free"])
    if stats[FALLBACKS]:
        rows.insert(1, ["fell back", f"{stats[FALLBACKS]:,} section(s), to an undo log"])
    if media := stats.get("optane.media_writes"):
        amplification = stats["nvram.write_amplification"]
        rows.insert(-1, ["media writes", f"{media:,} (amplification {amplification:.2f})"])
    if stats.get("recovery.writes") or stats.get("recovery.cycles"):
        cost = ", ".join(f"{stats[f'recovery.{unit}']:,} {unit}" for unit in ("cycles", "writes"))
        rows.insert(0, ["recovery", cost])
    if result.power_cut_at is not None:
        rows.insert(0, ["power cut", f"at write {result.power_cut_at:,}; the figures end there"])
    return f"{subject_of(result)} under {result.design}\n{table(rows)}"


def of_batch(runs: Sequence[Result | Failure], seconds: float) -> str:
    """What a comparison's or a sweep's table does not say."""
    doubt = _doubt_of_steady_state([run for run in runs if isinstance(run, Result)])
    return (f"steady state: {doubt}\n" if doubt else "") + _of_host_time(runs, seconds)


def _doubt_of_steady_state(results: Sequence[Result]) -> str:
    advice = "raise --tx" if all(run.provenance["workload"] for run in results) else "run longer"
    if not any(run.provenance.get("warmup") for run in results):
        advice += ", or add --warmup auto"
    drifting = [(run, found) for run in results if (found := steady_state.drifts(run.stats))]
    if drifting:
        run, found = drifting[0]
        point = [run.target, *(f"{key}={value}" for key, value in run.varied.items())]
        which = f" in {len(drifting)} run(s), such as {' '.join(point)} under {run.design}"
        return (
            f"not reached{which if len(results) > 1 else ''}: {' and '.join(found)} from "
            f"the first half to the second; {advice}"
        )
    if any(steady_state.is_too_short(run.stats) for run in results):
        return f"unknown: under {steady_state.FEWEST:,} transactions cannot show a drift; {advice}"
    return ""


def _of_host_time(runs: Sequence[Result | Failure], seconds: float) -> str:
    """`seconds` is the real time of the command. A run that came from a cache took none of it."""
    fresh = [run for run in runs if isinstance(run, Result) and run.setup is not None]
    if not fresh:
        return f"wall time {seconds:.2f} s"
    shared = sum((run.setup or {}).get("shared", False) for run in fresh)
    sharing = f"; {shared} started from a shared set-up" if shared else ""
    return f"wall time {seconds:.2f} s; over {len(fresh)} run(s), {_parts_of_time(fresh)}{sharing}"


def _parts_of_time(results: Sequence[Result]) -> str:
    setup = sum((result.setup or {}).get("seconds", 0) for result in results)
    measured = f"{sum(run.stats['host_seconds'] for run in results):.2f} s in the measured region"
    return f"{setup:.2f} s in set-up, {measured}" if setup else measured


def of_failure(failure: Failure, where: str) -> str:
    output = f"\nThe guest's output:\n{failure.output.rstrip()}" if failure.output else ""
    return f"sspsim: failed {where}: {failure.reason}{output}"


def of_comparison(runs: Sequence[Result | Failure]) -> str:
    finished = [run for run in runs if isinstance(run, Result)]
    if not finished:
        return table([[run.design, run.status] for run in runs])
    baseline = next((run for run in finished if run.design == _BASELINE), finished[0])
    counts = [TOTAL_WRITES, *_causes(finished)]
    header = ["design", "tx/s", "speed-up", "NVRAM writes"]
    header += [name.removeprefix(WRITES) for name in counts[1:]]
    if any_fell_back(runs):
        header.append("fell back")
        counts.append(FALLBACKS)

    rows = [header]
    for run in runs:
        if isinstance(run, Result):
            cells = [f"{run.stats['tx_per_second']:,.0f}", _speed_up(run, baseline)]
            cells += [f"{run.stats[name]:,}" for name in counts]
        else:
            cells = ["failed"] + ["-"] * (len(header) - 2)
        rows.append([run.design, *cells])
    title = f"{subject_of(baseline)}: speed-up over {baseline.design}, writes in 64 B lines"
    return f"{title}\n{table(rows, numeric=True)}"


def any_fell_back(runs: Sequence[Result | Failure]) -> bool:
    return any(run.stats[FALLBACKS] for run in runs if isinstance(run, Result))


def subject_of(result: Result | CrashReport) -> str:
    options = result.provenance["workload"]
    subject = result.target
    if isinstance(options, dict):
        words = cast(list[str], result.provenance["arguments"])
        own = words[words.index("--seed") + 2 :]  # the user's, which may change the workload
        parts = [*(f"{name} {value}" for name, value in options.items()), shlex.join(own)]
        subject += f" ({', '.join(filter(None, parts))})"
    gem5 = result.provenance.get("gem5")
    return f"{subject} in gem5 {gem5['version']}" if isinstance(gem5, dict) else subject


def _causes(results: Sequence[Result]) -> list[str]:
    """The causes that any of the runs wrote for."""
    names = dict.fromkeys([*(WRITES + cause for cause in _FIRST_CAUSES), *results[0].stats])
    return [
        name
        for name in names
        if name.startswith(WRITES) and name != TOTAL_WRITES
        if any(result.stats[name] for result in results)
    ]


def _speed_up(result: Result, baseline: Result) -> str:
    """By throughput, or by run time for a program without transactions."""
    if baseline.stats["tx_per_second"]:
        return f"{result.stats['tx_per_second'] / baseline.stats['tx_per_second']:.2f}x"
    if result.stats["cycles"]:
        return f"{baseline.stats['cycles'] / result.stats['cycles']:.2f}x"
    return "-"
