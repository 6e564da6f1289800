"""Judges a claim. Where it differs, trial runs each remove one suspected cause."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from sspsim.paper.common.lab import Bench, Change, Lab
from sspsim.paper.common.metrics import mean

TOLERANCE = 0.15
_NOTICEABLE = 0.1  # of a gap
_LONGEST_CAUSE = 160  # characters; a longer sentence of an account is a list of stats

Relation = Literal["near", "above", "below"]
# What a verdict rests on. A claim is given one of the first three; the seeds decide the last.
Evidence = Literal["predicted", "fitted", "by construction", "within noise"]


@dataclass(frozen=True)
class Cause:
    name: str  # how our model may differ from the paper's
    off: Change  # removes that difference
    single: bool = True

    def __add__(self, other: "Cause") -> "Cause":
        return Cause(f"{self.name}, and {other.name}", self.off + other.off, single=False)


@dataclass(frozen=True)
class Part:
    """A number that should be near the paper's, or a trend: one on the right side of a bound."""

    label: str
    paper: float
    unit: str
    measure: Callable[[Bench], float]
    causes: Sequence[Cause] = ()
    relation: Relation = "near"
    # Explains a gap from the stats, if no trial closes it. Its first sentence must stand alone.
    account: Callable[[Bench], str] | None = None
    stronger_baseline: tuple[str, Change] | None = None  # shown beside the paper's baseline

    def holds(self, value: float) -> bool:
        if self.relation == "near":
            # The slack keeps rounding from deciding a value at the very edge.
            return abs(value - self.paper) <= TOLERANCE * abs(self.paper) * (1 + 1e-9)
        return value > self.paper if self.relation == "above" else value < self.paper

    def margin(self, value: float) -> float:
        """How far the value is from where the verdict changes."""
        slack = TOLERANCE * abs(self.paper) if self.relation == "near" else 0
        return abs(abs(value - self.paper) - slack)

    def show(self, value: float) -> str:
        digits = f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return digits + self.unit

    def expected(self) -> str:
        return ("" if self.relation == "near" else f"{self.relation} ") + self.show(self.paper)


@dataclass(frozen=True)
class Claim:
    title: str
    parts: Sequence[Part]
    evidence: Evidence = "predicted"
    why: Callable[[Bench], str] | None = None  # if no one part can speak for the difference


@dataclass(frozen=True)
class Trial:
    """A part on the first seed, before and after a cause is turned off."""

    cause: Cause
    before: float
    after: float
    closed: float  # the share of the gap; above 1 passes the paper's value
    holds: bool

    def outcome(self) -> str:
        if self.closed < _NOTICEABLE:
            return "closes none of the gap"
        if self.holds:
            return "then holds"
        if self.closed >= 1:
            return "overshoots the paper"
        return f"closes {self.closed:.0%} of the gap"

    def closes_gap(self) -> bool:
        return self.closed >= 1 or (self.holds and self.closed >= _NOTICEABLE)

    def rank(self) -> tuple[bool, bool, bool, float]:
        """Higher is better. One cause that closes the gap beats two that close it together."""
        if self.closes_gap():
            return True, self.cause.single, self.holds, -abs(self.closed - 1)
        # A change that had no effect on the number ranks last.
        return False, False, self.after != self.before, self.closed


@dataclass(frozen=True)
class Finding:
    part: Part
    values: Sequence[float]  # by seed
    trials: Sequence[Trial] = field(default_factory=list)
    account: str = ""

    @property
    def value(self) -> float:
        return mean(self.values)

    @property
    def holds(self) -> bool:
        return self.part.holds(self.value)

    @property
    def noisy(self) -> bool:
        """Whether the seeds lie further apart than their mean does from the other verdict."""
        return max(self.values) - min(self.values) > self.part.margin(self.value)

    def distance(self) -> float:
        return abs(self.value - self.part.paper) / (abs(self.part.paper) or 1)


def examine(lab: Lab, part: Part) -> Finding:
    found = Finding(part, [part.measure(bench) for bench in lab.benches()])
    if found.holds or math.isnan(found.value):
        return found
    causes = part.causes[:1] if lab.scale.sketch else part.causes
    trials = [trial(found, cause, part.measure(lab.bench(cause.off))) for cause in causes]
    if part.account is None or any(tried.closes_gap() for tried in trials):
        return Finding(part, found.values, trials)
    return Finding(part, found.values, trials, part.account(lab.bench()))


def trial(found: Finding, cause: Cause, after: float) -> Trial:
    before, gap, holds = found.values[0], found.part.paper - found.value, found.part.holds(after)
    # A trend that sits exactly on its bound has no gap to divide by.
    return Trial(cause, before, after, (after - before) / gap if gap else float(holds), holds)


def verdict(findings: Sequence[Finding]) -> str:
    return "holds" if all(found.holds for found in findings) else "differs"


def evidence(claim: Claim, findings: Sequence[Finding]) -> Evidence:
    """A claim that holds is within noise if any part is; one that differs, if all that do are."""
    if claim.evidence != "predicted":
        return claim.evidence
    differing = [found for found in findings if not found.holds]
    noisy = all(f.noisy for f in differing) if differing else any(f.noisy for f in findings)
    return "within noise" if noisy else "predicted"


def why(findings: Sequence[Finding]) -> str:
    """Two sentences on the part that is furthest off: a cause, and the figure behind it."""
    differing = [found for found in findings if not found.holds]
    if not differing:
        return ""
    found = max(differing, key=Finding.distance)
    part, label = found.part, f'"{found.part.label}"'
    if len(differing) > 1:
        label += f", the furthest off of {len(differing)} parts,"
    best = max(found.trials, key=Trial.rank, default=None)
    if best is not None and best.closed >= _NOTICEABLE:
        return (
            f"{best.cause.name[0].upper()}{best.cause.name[1:]}. With {best.cause.off}, {label} "
            f"goes from {part.show(best.before)} to {part.show(best.after)} "
            f"(paper {part.expected()}), which {best.outcome()}."
        )
    cause = re.split(r"(?<=\.) (?=[A-Z])", found.account or "Cause not found.")[0]
    if len(cause) > _LONGEST_CAUSE:
        cause = "No trial finds the cause; scorecard_parts.csv lists the stats behind our figure."
    return f"{cause} {label} is {part.show(found.value)} (paper {part.expected()})."
