"""A crash search's report as text for a terminal."""

from collections.abc import Iterator

from sspsim.cli.summary import subject_of, table
from sspsim.results.crash_report import NOT_ASKED, Check, CrashReport, Violation
from sspsim.results.source_lines import describe

_MOST_CAUSES = 5
_MOST_ADVICE = 4  # of each kind
_ADVICE = {
    "never_durable": "Stores that are never flushed and fenced",
    "needless_flush": "Flushes of lines that had not changed",
    "needless_fence": "Fences with no flush to wait for",
    "dram_pointer": "Pointers to DRAM stored in the heap, which a restart cannot follow",
}


def of_crash(report: CrashReport) -> str:
    fault = f", with the fault {report.fault}" if report.fault else ""
    parts = [f"{subject_of(report)} under {report.design}{fault}\n{table(list(_rows(report)))}"]
    if report.program.why_not == NOT_ASKED:
        parts.append(f"The program was not checked: {NOT_ASKED}.")
    elif not report.program.checked and report.image is None:
        parts.append(
            f"The program was not checked: {report.program.why_not}.\n"
            "To check it, give --check 'PROGRAM ARGUMENTS': a program that reads what the run "
            "stored, from pm_root or a file in /pmem, and exits 0 only if that is sound."
        )
    elif (
        report.chain_failures
        and not report.violations
        and not report.config["os.persistent_malloc"]
    ):
        parts.append(
            f"The target failed in {len(report.chain_failures)} runs on a recovered heap, so those "
            f"chains were cut short. The first: {report.chain_failures[0]}"
        )
    parts += _violations(report)
    parts += _advice(report)
    places = [frame for each in report.examples for frame in each.lost_store + each.early_store]
    places += [frame for each in report.advice for frame in each.site]
    if places and not any(frame.file for frame in places) and report.provenance["workload"] is None:
        parts.append("For files and lines, build the program with -g.")
    return "\n\n".join(parts)


def _rows(report: CrashReport) -> Iterator[list[str]]:
    oracle, program = report.oracle, report.program
    if oracle.checked:
        yield ["design", _tried(oracle)]
        if report.recovery["timed"]:
            recovery = report.recovery
            yield [
                "recovery",
                f"{recovery['mean_cycles']:,.0f} cycles and {recovery['mean_writes']:,.1f} writes "
                f"on average, {recovery['max_cycles']:,.0f} cycles at most; cut too in "
                f"{report.recovery_cuts:,} states",
            ]
    elif report.image is None:
        yield ["design", f"not checked: {oracle.why_not}"]
    if program.checked:
        yield ["program", _tried(program)]
        yield ["restarted", str(report.checker)]
    for name, check in (("design", oracle), ("program", program)):
        if check.unfinished_points:
            more = f"more states at {check.unfinished_points:,} of the points; raise --subsets"
            yield [f"{name}, untried", more]
    verdicts = [
        f"{name}: {check.violations or 'none'}" if check.checked or check.violations
        else f"{name}: not checked"
        for name, check in (("program", program), ("design", oracle))
    ]  # fmt: skip
    if report.violations or program.checked:
        yield ["violations", f"{report.violations:,} ({'; '.join(verdicts)})"]
    else:
        yield ["violations", "; ".join(verdicts)]


def _tried(check: Check) -> str:
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in check.points_by_kind.items())
    points = f"{check.points:,} of {_counted(check.points_in_run, 'point')} ({kinds})"
    if check.chains:
        points += f", and at {check.chain_points:,} more in {_counted(check.chains, 'chain')}"
    return f"{_counted(check.states, 'state')}, at {points}"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _violations(report: CrashReport) -> Iterator[str]:
    for kind, title in (
        ("design", "The design breaks its promise"),
        ("program", "The program fails"),
    ):
        found = [each for each in report.examples if each.kind == kind]
        # The hardware's oracle gives states, not causes.
        grouped = any(each.lost_store or each.early_store for each in found)
        shown = found[: _MOST_CAUSES if grouped else 1]
        for each in shown:
            count = f" in {_counted(each.states, 'state')}" if grouped else ""
            yield "\n".join([f"{title}{count}; the first, {each.where}:", *_lines_of(each, report)])
        if grouped and len(found) > len(shown):
            yield f"crash.json has {len(found) - len(shown)} more causes."


def _lines_of(violation: Violation, report: CrashReport) -> Iterator[str]:
    yield f"  {violation.what}"
    rows = [["power cut", f"before {describe(violation.cut_at)}"]] if violation.cut_at else []
    if violation.lost_store or violation.why_lost:
        rows += [["lost store", describe(violation.lost_store)], ["", violation.why_lost]]
    if violation.early_store:
        rows += [["early store", describe(violation.early_store)]]
        alone = "it is part of an update that is not atomic, or is out of order"
        rows += [["", "it survived, though it came later" if violation.why_lost else alone]]
    if violation.read:
        rows += [["met by", f"the read in {describe(violation.read)}"]]
    if violation.writes and not violation.cut_at:
        yield "The writes that led to it, oldest first:"
        yield from (f"  {write}" for write in violation.writes)
    yield from (f"  {row}" for row in (table(rows).splitlines() if rows else []))
    if report.image is None:
        yield f"Replay it with:\n  {violation.replay}"
    elif violation.output:
        yield f"The restart's output ends:\n{violation.output.rstrip()}"


def _advice(report: CrashReport) -> Iterator[str]:
    for kind, title in _ADVICE.items():
        found = [each for each in report.advice if each.kind == kind]
        lines = [
            f"  {each.count:,} of {each.executions:,}: {describe(each.site)}"
            for each in found[:_MOST_ADVICE]
        ]
        more = [f"  and {len(found) - len(lines)} more in crash.json"] * (len(found) > len(lines))
        if found:
            yield "\n".join([f"Advice. {title}:", *lines, *more])
