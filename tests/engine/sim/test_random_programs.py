"""Random programs pass the checking mode on random machines, and runs repeat exactly."""

import random

import pytest

from locations import GUESTS

PROGRAM = GUESTS / "random_program.c"
DESIGNS = ("ssp", "undo", "redo", "redo-async", "none")
DOMAINS = ("media", "adr", "eadr")
MATCHES = "the heap matches its mirror\n"
SMALL_HARDWARE = {
    "ssp": {"ssp.write_set_entries": 3},
    "undo": {"undo.log_size": "1KiB"},
    "redo": {"redo.log_size": "1KiB"},
    "redo-async": {"redo.log_size": "1KiB"},
}
CHOICES = {
    "tlb.entries": (2, 3, 8),
    "sim.quantum": ("1 cycle", "5000 cycles"),
    "os.time_slice": ("1us", "10us"),
    "interconnect.latency": ("1 cycle", "900 cycles"),
    "nvram.write_latency": ("10ns", "2us"),
    "nvram.write_queue": (1, 2),
    "nvram.banks": (1, 3),
    "l3.write_buffers": (1, 4),
    "cpu.store_queue": (1, 4),
    "ssp.consolidation": ("lazy",),
    "ssp.consolidation_jobs": (1,),
    "ssp.journal_packing": ("packed",),
    "ssp.checkpoint_percent": (1, 100),
    "ssp.spare_slots": (0, 1),
    "ssp.write_set_entries": (1, 2, 5),
    "undo.log_size": ("256B", "2KiB"),
    "redo.log_size": ("256B", "1KiB", "8KiB"),
    "redo.commit_records": (1, 3),
    "redo.truncate_every": (1, 1000),
    "nvram.mapping": ("line",),
    "redo.overlap": ("gaps",),
}


def random_machine(seed):
    """Settings, the config they change, and a number of threads."""
    dice = random.Random(seed)
    settings = {key: dice.choice(values) for key, values in CHOICES.items() if dice.random() < 0.35}
    settings["cpu.cores"] = dice.choice((1, 2, 3, 4, 8))
    if settings.get("ssp.write_set_entries") and dice.random() < 0.5:
        settings["ssp.journal_size"] = "128B"
    return settings, dice.choice(("tiny", "tiny", None)), dice.choice((1, 2, 3, 4, 6))


@pytest.fixture
def run(build, simulate):
    def run(design, settings, config="tiny", seed=1, threads=4, sections=100, reruns=False):
        arguments = [seed, threads, sections, *(["rerun"] if reruns else [])]
        result = simulate(build(PROGRAM), design, settings, arguments, config)
        assert result.output == MATCHES
        stats = result.stats
        again = stats["sections.fallbacks"] if reruns else 0
        assert stats["transactions"] + stats["aborts"] == sections + again
        return stats

    return run


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("design", DESIGNS)
def test_on_a_random_machine(run, design, domain):
    seed = DESIGNS.index(design) * len(DOMAINS) + DOMAINS.index(domain)
    settings, config, threads = random_machine(seed)
    run(design, settings | {"nvram.domain": domain}, config, seed, threads, sections=60)


@pytest.mark.parametrize("packing", ["aligned", "packed"])
@pytest.mark.parametrize("policy", ["eager", "lazy"])
def test_the_tiny_machine_reaches_all_of_ssp(run, policy, packing):
    settings = {"ssp.consolidation": policy, "ssp.journal_packing": packing}
    stats = run("ssp", settings | {"cpu.cores": 2, "ssp.write_set_entries": 10}, sections=120)
    for stat in ("consolidations", "shadow_wins", "checkpoints", "fill_stalls", "cache_misses"):
        assert stats[f"ssp.{stat}"] > 0, stat


@pytest.mark.parametrize("reruns", [False, True])
@pytest.mark.parametrize("design", SMALL_HARDWARE)
def test_sections_that_overflow(run, design, reruns):
    stats = run(design, SMALL_HARDWARE[design], sections=60, reruns=reruns)
    assert stats["sections.fallbacks"] > 5
    assert (stats["sections.fallback_lines"] == 0) == reruns


@pytest.mark.parametrize(("cores", "threads"), [(1, 5), (64, 66)])
def test_more_threads_than_cores(run, cores, threads):
    run("ssp", {"cpu.cores": cores, "os.time_slice": "2us"}, threads=threads, sections=70)


@pytest.mark.parametrize("design", DESIGNS)
def test_runs_repeat_and_checking_changes_no_stat(run, design):
    checked, unchecked = (run(design, {"sim.check": on}, sections=40) for on in (True, False))
    assert checked | {"host_seconds": 0} == unchecked | {"host_seconds": 0}
