"""How a claim is judged, and how a difference is explained."""

import math
from dataclasses import replace

import pytest

from sspsim.paper.common import scorecard, verdicts
from sspsim.paper.common.lab import Change
from sspsim.paper.common.verdicts import Cause, Claim, Finding, Part


def part(paper, relation="near"):
    return Part("speedup", paper, "x", lambda bench: math.nan, relation=relation)


@pytest.mark.parametrize(
    ("paper", "relation", "holding", "differing"),
    [
        (2, "near", [1.7, 2, 2.3], [1.69, 2.31, -2, math.nan]),
        (0, "near", [0], [1]),
        (1, "above", [1.001, 50], [1, 0.99, math.nan]),
        (10, "below", [9.9, 0], [10, 11, math.nan]),
    ],
)
def test_a_number_holds_within_15_percent_and_a_trend_by_direction(
    paper, relation, holding, differing
):
    assert all(map(part(paper, relation).holds, holding))
    assert not any(map(part(paper, relation).holds, differing))


def test_a_claim_holds_only_if_the_mean_of_every_part_does():
    good, bad = Finding(part(2), [1.5, 2.5]), Finding(part(2), [2.0, 1.0])
    assert (verdicts.verdict([good]), verdicts.why([good])) == ("holds", "")
    assert verdicts.verdict([good, bad]) == "differs"


@pytest.mark.parametrize(
    ("seeds", "evidence"),
    [
        ([[2.0, 2.1]], "predicted"),
        ([[2.0, 2.1], [2.2, 2.35]], "within noise"),  # holds, but 2.3 is the edge
        ([[1.65, 1.69]], "within noise"),  # differs, but 1.7 is
        ([[1.65, 1.69], [1.0, 1.1]], "predicted"),  # the second part differs on any seed
        ([[2.3]], "predicted"),
    ],
)
def test_a_verdict_is_within_noise_if_the_seeds_could_overturn_it(seeds, evidence):
    findings = [Finding(part(2), values) for values in seeds]
    assert verdicts.evidence(Claim("", []), findings) == evidence
    assert verdicts.evidence(Claim("", [], "fitted"), findings) == "fitted"


def test_a_trend_is_within_noise_if_it_is_smaller_than_the_spread():
    assert Finding(part(1, "above"), [1.001, 1.02]).noisy
    assert not Finding(part(1, "above"), [1.03, 1.05]).noisy


def test_the_headline_counts_predictions_apart():
    pairs = [("holds", "fitted"), ("differs", "predicted"), *[("holds", "predicted")] * 2]
    card = [{"verdict": verdict, "evidence": evidence} for verdict, evidence in pairs]
    assert scorecard.headline(card) == "3 of 4 claims hold: 2 of 3 predicted, 1 of 1 fitted"


def test_why_speaks_of_the_part_that_is_furthest_off():
    near = Finding(part(2), [1.5], account="Near.")
    far = Finding(replace(part(2), label="gain"), [0.5], account="It is 2.5 times. More stats.")
    assert verdicts.why([near, far]) == (
        'It is 2.5 times. "gain", the furthest off of 2 parts, is 0.5x (paper 2x).'
    )
    listed = replace(near, account="It costs: " + "1 stat; " * 30)
    assert verdicts.why([listed]).startswith("No trial finds the cause; scorecard_parts.csv")


def explain(*afters):
    """Why 1x is not 2x, given the value with each of two causes off, and with both."""
    first, second = Cause("slow", Change({"a.b": 1})), Cause("big", Change(size=1 / 8))
    found = Finding(part(2), [1.0])
    causes = zip((first, second, first + second), afters, strict=True)
    return verdicts.why([replace(found, trials=[verdicts.trial(found, *c) for c in causes])])


@pytest.mark.parametrize(
    ("afters", "start", "end"),
    [
        ((1.1, 1.9, 2.0), 'Big. With size /8, "speedup" goes from 1x to 1.9x', "then holds."),
        ((1.4, 1.3, 1.9), "Slow, and big. With a.b=1, size /8,", "then holds."),
        ((1.4, 0.5, 1.2), "Slow. With a.b=1,", "closes 40% of the gap."),
        ((3.0, 1.5, 3.5), "Slow. With a.b=1,", "overshoots the paper."),
        ((1.02, 0.5, 0.9), "Cause not found", "is 1x (paper 2x)."),
    ],
)
def test_why_quotes_the_best_trial_and_admits_what_it_leaves(afters, start, end):
    why = explain(*afters)
    assert why.startswith(start)
    assert why.endswith(end)
