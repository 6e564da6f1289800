"""What a crash search found: the fields of crash.json, made from what the engine returns."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from sspsim.config import dotted
from sspsim.config.units import Value
from sspsim.results import frames, source_lines
from sspsim.results.source_lines import Frame, SourceLines

if TYPE_CHECKING:
    import pandas

    from sspsim._engine import Example, Judged, Search

# Incremented when a field of crash.json changes its meaning or goes away.
_SCHEMA = 1
# The user cannot change what these store or flush, so they get no advice.
_NOT_ADVISED = re.compile(
    r"pmemobj_|pm_(alloc|free|root)|_IO_|(__libc_|_int_)?(c?free|[cm]alloc|realloc|memalign)\b"
    r"|(__)?posix_memalign|operator (new|delete)|std::(basic_|ios|locale)|_*pthread_|_dl"
)

NOT_ASKED = "--check none was given"

Judge = Literal["design", "program"]


@dataclass(frozen=True)
class Violation:
    """One cause. Each list of frames is an instruction and its callers, or is empty."""

    kind: Judge
    where: str
    what: str
    writes: list[str]
    replay: str  # a shell command
    states: int  # that failed for this cause
    cut_at: list[Frame]
    lost_store: list[Frame]
    why_lost: str
    early_store: list[Frame]  # it survived, and came after the lost one
    read: list[Frame]  # the restart's, of the lost store or else of the early one
    output: str  # the end of the restart's


@dataclass(frozen=True)
class Advice:
    kind: str  # never_durable, needless_flush, needless_fence or dram_pointer
    site: list[Frame]
    count: int
    executions: int


@dataclass(frozen=True)
class Check:
    """How one judge was asked: the design's oracle, or the program."""

    checked: bool
    why_not: str = ""
    points: int = 0
    points_in_run: int = 0
    unfinished_points: int = 0  # they had more states than --subsets
    points_by_kind: dict[str, int] = field(default_factory=dict)
    chains: int = 0
    chain_points: int = 0
    states: int = 0
    violations: int = 0


@dataclass(frozen=True)
class CrashReport:
    """The fields of crash.json. `states` and `violations` count the states of both judges.

    The other counts are those of the design's oracle, or the program's if there is no oracle.
    """

    target: str
    design: str
    fault: str | None
    checker: str | None
    points: int
    violations: int
    states: int
    points_in_run: int
    points_by_kind: dict[str, int]
    recovery_cuts: int
    chains: int
    chain_points: int
    chain_failures: list[str]
    recovery: dict[str, float]
    oracle: Check
    program: Check
    examples: list[Violation]
    advice: list[Advice]
    image: str | None  # of a replayed state
    host_seconds: float
    config: dict[str, Value]
    provenance: dict[str, object]

    def to_json(self) -> str:
        document = {"schema": _SCHEMA} | asdict(self) | {"config": dotted.nest(self.config)}
        return json.dumps(document, indent=2) + "\n"

    def to_pandas(self) -> pandas.DataFrame:
        """One row: the counts, under their dotted names in crash.json."""
        nested = ("chain_failures", "examples", "advice", "config", "provenance")
        fields = {name: value for name, value in asdict(self).items() if name not in nested}
        return frames.frame([dict(dotted.flatten(fields))])


def fields_of(
    found: Search,
    replay: Callable[[Judge, list[tuple[int, int]]], str],
    *,
    no_oracle: str,
    chains_count: bool,
) -> dict[str, Any]:
    """With `chains_count`, a target that fails in a chain is a violation of the program's."""
    judges: dict[Judge, Judged | None] = {"design": found["design"], "program": found["program"]}
    asked = {name: judged for name, judged in judges.items() if judged is not None}
    failures = [(name, each) for name, judged in asked.items() for each in judged["chain_failures"]]
    examples = [(name, each) for name, judged in asked.items() for each in judged["examples"]]
    lines = SourceLines(
        [
            *(each[part] for _, each in examples for part in ("cut_at", "lost", "early", "read")),
            *(suspect["site"] for suspect in found["advice"]),
        ]
    )
    violations = [
        _violation(name, each, replay(name, each["cuts"]), lines) for name, each in examples
    ]
    oracle = _check(found["design"], no_oracle)
    program = _check(found["program"], found["unchecked"])
    # If the restarts have failed already, they tell more about it.
    if chains_count and failures and not program.violations:
        name, failure = failures[0]
        violation = _violation("program", failure, replay(name, failure["cuts"]), lines)
        violations.append(replace(violation, states=len(failures)))
        program = replace(program, violations=len(failures))
    first = oracle if oracle.checked else program
    counts = ("points", "points_in_run", "points_by_kind", "chains", "chain_points")
    return {name: getattr(first, name) for name in counts} | {
        "states": oracle.states + program.states,
        "violations": oracle.violations + program.violations,
        "recovery_cuts": found["design"]["recovery_cuts"] if found["design"] else 0,
        "chain_failures": [each["what"] for _, each in failures],
        "recovery": _recovery(found["design"]),
        "oracle": oracle,
        "program": program,
        "examples": _by_cause(violations),
        "advice": _advice(found, lines),
    }


def _check(judged: Judged | None, why_not: str) -> Check:
    if judged is None:
        return Check(False, why_not)
    counts: dict[str, Any] = {
        name: value for name, value in judged.items() if name in vars(Check(True))
    }
    return Check(True, **counts)


def _violation(kind: Judge, example: Example, replay: str, lines: SourceLines) -> Violation:
    return Violation(
        kind,
        example["where"],
        example["what"],
        example["writes"],
        replay,
        example["states"],
        lines.frames(example["cut_at"]),
        lines.frames(example["lost"]),
        example["why_lost"],
        lines.frames(example["early"]),
        lines.frames(example["read"]),
        example["output"].decode(errors="replace"),
    )


def _by_cause(violations: Iterable[Violation]) -> list[Violation]:
    """The engine tells a line's stores, and each of its callers, apart."""
    causes: dict[object, Violation] = {}
    for each in violations:
        store = source_lines.identity(each.lost_store or each.early_store)
        key = (each.kind, bool(each.lost_store), store) if store else each.replay
        known = causes.get(key)
        causes[key] = replace(known, states=known.states + each.states) if known else each
    return list(causes.values())


def _advice(found: Search, lines: SourceLines) -> list[Advice]:
    merged: dict[object, Advice] = {}
    for suspect in found["advice"]:
        site = lines.frames(suspect["site"])
        own = source_lines.own_frames(site)
        called = site[: len(site) - len(own)] if own and not own[0].is_library() else site
        if any(_NOT_ADVISED.match(frame.function or "") for frame in site) or any(
            "libpmemobj" in frame.binary for frame in called
        ):
            continue
        # Whether a flush is needed depends on who asked for it.
        key = suspect["kind"], source_lines.identity(own), source_lines.identity(own[1:])
        known = merged.get(key, Advice(suspect["kind"], site, 0, 0))
        merged[key] = replace(
            known,
            count=known.count + suspect["count"],
            executions=known.executions + suspect["executions"],
        )
    return list(merged.values())


def _recovery(judged: Judged | None) -> dict[str, float]:
    if judged is None or not (timed := judged["recoveries"]):
        return {"timed": 0, "mean_cycles": 0.0, "max_cycles": 0, "mean_writes": 0.0}
    return {
        "timed": timed,
        "mean_cycles": judged["recovery_cycles"] / timed,
        "max_cycles": judged["longest_recovery"],
        "mean_writes": judged["recovery_writes"] / timed,
    }
