"""The scorecard, and the two tables behind it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

from sspsim.paper.common import verdicts
from sspsim.paper.common.lab import Lab
from sspsim.paper.common.metrics import mean
from sspsim.paper.common.rows import Row, spread
from sspsim.paper.common.study import SCORECARD


def tables(lab: Lab, claims: Mapping[int, verdicts.Claim]) -> dict[str, list[Row]]:
    card: list[Row] = []
    parts: list[Row] = []
    trials: list[Row] = []
    for number, claim in claims.items():
        findings = [verdicts.examine(lab, part) for part in claim.parts]
        why = verdicts.why(findings)
        card.append(
            {
                "claim": f"{number}. {claim.title}",
                "paper": "; ".join(f"{f.part.label}: {f.part.expected()}" for f in findings),
                "measured": "; ".join(_measured(lab, found) for found in findings),
                "verdict": verdicts.verdict(findings),
                "evidence": verdicts.evidence(claim, findings),
                "why": claim.why(lab.bench()) if why and claim.why else why,
            }
        )
        for found in findings:
            named: Row = {"claim": number, "part": found.part.label, "paper": found.part.expected()}
            parts.append(
                spread(named, "measured", found.values)
                | {
                    "verdict": verdicts.verdict([found]),
                    "evidence": verdicts.evidence(claim, [found]),
                    "why": verdicts.why([found]),
                    "stats": found.account,
                }
            )
            trials += [
                named
                | {
                    "change": str(trial.cause.off),
                    "before": trial.before,
                    "after": trial.after,
                    "outcome": trial.outcome(),
                }
                for trial in found.trials
            ]
    return {SCORECARD: card, "scorecard_parts": parts, "scorecard_trials": trials}


def headline(card: Sequence[Row]) -> str:
    """Counts the predictions apart, since only they test the model."""
    scored = Counter(row["evidence"] for row in card)
    held = Counter(row["evidence"] for row in card if row["verdict"] == "holds")
    kinds = [kind for kind in get_args(verdicts.Evidence) if scored[kind]]
    counts = (f"{held[kind]} of {scored[kind]} {kind}" for kind in kinds)
    return f"{held.total()} of {len(card)} claims hold: {', '.join(counts)}"


def _measured(lab: Lab, found: verdicts.Finding) -> str:
    part = found.part
    said = f"{part.label}: {part.show(found.value)}"
    if part.stronger_baseline is None:
        return said
    name, change = part.stronger_baseline
    return f"{said} ({name}: {part.show(mean(map(part.measure, lab.benches(change))))})"
