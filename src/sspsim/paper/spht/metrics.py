"""The quantities that the papers report, from runs' stats. NaN, a run to come, passes through."""

from collections.abc import Sequence

from sspsim.paper.common.lab import Bench, Stats
from sspsim.paper.common.metrics import highest, mean, per_tx, ratio
from sspsim.paper.spht import scale
from sspsim.paper.spht.lab import paged, scenario
from sspsim.paper.spht.scale import HALF, WHOLE

# Our bounds for the papers' words: of the speed on 24 threads over that on 1. Between is flat.
COLLAPSES, SCALES = 0.85, 2


def thread_counts(bench: Bench) -> Sequence[int]:
    return bench.lab.scale.sample(scale.THREAD_COUNTS)


def speed(bench: Bench, mix: str, scheme: str, level: int, threads: int) -> float:
    return paged(bench, mix, scheme, level, threads)["tx_per_second"]


def slowdown(bench: Bench, mix: str, scheme: str, level: int, threads: int) -> float:
    """Tables 2 and 3 take Swap at 100% as the base of every scheme."""
    return speed(bench, mix, "swap", WHOLE, threads) / speed(bench, mix, scheme, level, threads)


def mean_slowdown(bench: Bench, mix: str, scheme: str, level: int) -> float:
    return mean(slowdown(bench, mix, scheme, level, threads) for threads in thread_counts(bench))


def gain(bench: Bench, mix: str, scheme: str, level: int = HALF) -> float:
    """The paper's 3.5 and 2.5 divide the tables' average slow-downs, and so does this."""
    return mean_slowdown(bench, mix, "swap", level) / mean_slowdown(bench, mix, scheme, level)


def gain_on(bench: Bench, mix: str, scheme: str, threads: int) -> float:
    return speed(bench, mix, scheme, HALF, threads) / speed(bench, mix, "swap", HALF, threads)


def overhead_percent(bench: Bench, mix: str, scheme: str, threads: int) -> float:
    """Table 2's 1.4 is the text's 40%, so this is extra time, not lost throughput."""
    return 100 * (slowdown(bench, mix, scheme, WHOLE, threads) - 1)


def scaling(bench: Bench, mix: str, level: int, scheme: str = "imphash") -> float:
    return speed(bench, mix, scheme, level, scale.MOST_THREADS) / speed(
        bench, mix, scheme, level, 1
    )


def percent(run: Stats, part: str, whole: str) -> float:
    return 100 * ratio(run[part], run[whole])


def wait_percent(run: Stats) -> float:
    """As the authors' code times it, with the look-up of the timestamp."""
    return percent(run, "spht.check_cycles", "spht.page_in_cycles")


def lock_percent(run: Stats) -> float:
    return percent(run, "spht.lock_commits", "transactions")


def abort_percent(run: Stats) -> float:
    return percent(run, "aborts", "htm.begins")


def per_second(run: Stats, stat: str) -> float:
    return per_tx(run, stat) * run["tx_per_second"]


def microseconds_a_page(run: Stats) -> float:
    """What add_page takes, with its evictions."""
    cycles = ratio(run["spht.page_in_cycles"], run["spht.page_ins"])
    return 1e6 * cycles / per_second(run, "cycles")


def kernel_speed(bench: Bench, kernel: str, name: str, threads: int = scale.MOST_THREADS) -> float:
    return scenario(bench, kernel, name, threads)["tx_per_second"]


def lock_growth(bench: Bench, kernel: str) -> float:
    """The worst case of commits under the lock, over NP's, which are taken to be at least one."""
    growths = []
    for threads in thread_counts(bench):
        base, *others = (
            scenario(bench, kernel, name, threads)["spht.lock_commits"]
            for name in ("NP", "NPHASH", "PEN")
        )
        growths += [other / (base or 1) for other in others]
    return highest(growths)
