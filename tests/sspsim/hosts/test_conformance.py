"""One suite for both hosts: a guest prints the same, and leaves the same heap, on each."""

import pytest

from gem5_support import CONFORMANCE, SMALL_HEAP, needs_gem5
from locations import GUESTS

ENGINE = ("engine", {})
HOSTS = [
    pytest.param(ENGINE, id="engine"),
    *(
        pytest.param(
            ("gem5", {"gem5.cpu": cpu, "gem5.memory": memory}),
            id=f"gem5-{cpu}-{memory}",
            marks=needs_gem5,
        )
        for cpu in ("o3", "timing")
        for memory in ("dramsim3", "builtin")
    ),
]
SCRIPT = GUESTS / "script.c"
ATOMIC = ("ssp", "undo", "redo", "redo-async")
DESIGNS = (*ATOMIC, "none")
SMALL_HARDWARE = {"ssp.write_set_entries": 3, "undo.log_size": "1KiB", "redo.log_size": "1KiB"}
ROOMY = {"l3.size": "1MiB"}  # which evicts no line early
SSP_VARIANT = {"ssp.sub_page": "256B", "ssp.flip": "shootdown", "tlb.l2_entries": 8}

pytestmark = pytest.mark.parametrize("host", HOSTS)


@pytest.fixture
def run(build, simulate):
    """On the tiny machine, where even these short guests evict, consolidate and checkpoint."""

    def run(host, design, *arguments, settings=None, guest=CONFORMANCE, **options):
        name, choices = host
        settings = SMALL_HEAP | choices | (settings or {})
        return simulate(build(guest), design, settings, arguments, "tiny", host=name, **options)

    return run


@pytest.fixture
def conforms(run, build, simulate, tmp_path):
    """Checks a run against one on the engine's default machine, under `undo`."""

    def conforms(host, design, *arguments, settings=None):
        image, wanted = tmp_path / "heap.image", tmp_path / "reference.image"
        result = run(host, design, *arguments, settings=settings, image=image)
        settings = SMALL_HEAP | (settings or {})
        reference = simulate(build(CONFORMANCE), "undo", settings, arguments, image=wanted)
        assert f"{arguments[0]}: digest" in result.output
        assert result.output == reference.output
        assert image.read_bytes() == wanted.read_bytes()
        assert result.stats["transactions"] == reference.stats["transactions"]
        return result

    return conforms


@pytest.mark.parametrize("design", DESIGNS)
def test_commits(conforms, host, design):
    stats = conforms(host, design, "commits").stats
    assert (stats["ssp.consolidations"] > 0) == (design == "ssp")
    assert (stats["ssp.shadow_wins"] > 0) == (design == "ssp")


@pytest.mark.parametrize("domain", ["media", "eadr"])
@pytest.mark.parametrize("design", ATOMIC)
def test_aborts(conforms, host, design, domain):
    assert conforms(host, design, "aborts", settings={"nvram.domain": domain}).stats["aborts"] == 1


@pytest.mark.parametrize("design", ATOMIC)
def test_the_fall_back_path(conforms, host, design):
    stats = conforms(host, design, "commits", settings=SMALL_HARDWARE).stats
    assert stats["sections.fallbacks"] >= 3


@pytest.mark.parametrize(
    ("case", "design", "settings"),
    [
        ("guarded", "ssp", SMALL_HARDWARE),
        ("aborted", "ssp", SMALL_HARDWARE),
        ("aborted", "redo", SMALL_HARDWARE | {"nvram.domain": "eadr"}),
        ("gives_way", "shadow", {}),
    ],
)
def test_a_section_runs_exactly_once(run, host, case, design, settings):
    result = run(host, design, case, guest=GUESTS / "once.cc", settings=settings)
    assert result.output == "once\n"
    assert result.stats["sections.fallbacks"] > 0


def test_a_handler_of_the_programs_own_gets_a_rerun(run, host):
    guest = GUESTS / "random_program.c"
    stats = run(host, "ssp", 3, 2, 6, "rerun", guest=guest, settings=SMALL_HARDWARE).stats
    assert stats["sections.fallbacks"] > stats["sections.fallback_lines"] == 0


@pytest.mark.parametrize("crash_at", [5, 40])
def test_a_cut_in_a_section_that_overflowed_undoes_it(run, host, crash_at, tmp_path):
    options = {"settings": SMALL_HARDWARE, "image": tmp_path / "heap.image"}
    ledger = GUESTS / "ledger.c"
    assert run(host, "ssp", 1, 20, guest=ledger, crash_at=crash_at, **options).power_cut_at
    assert run(host, "ssp", 0, 20, guest=ledger, **options).output == "found 0\n"


@pytest.mark.parametrize("design", DESIGNS)
def test_plain_stores_and_flushes(conforms, host, design):
    conforms(host, design, "plain_stores", settings={"nvram.domain": "adr"})


@pytest.mark.parametrize("memory", ["heap", "dram"])
def test_a_flush_changes_no_value(run, host, memory):
    assert run(host, "none", memory, guest=GUESTS / "flush_race.c").output == "1200\n"


@pytest.mark.parametrize(("design", "fence"), [("none", "exchange"), ("ssp", "fence")])
def test_a_streaming_store_is_durable_at_a_fence(run, host, design, fence, tmp_path):
    image = tmp_path / "heap.image"
    steps = ["stream:5", fence, "store:6", "flush:6", "store:7", "flush:7", "fence"]
    assert run(host, design, *steps, guest=SCRIPT, image=image, crash_at=2).power_cut_at == 2
    run(ENGINE, design, "is:5=1", guest=SCRIPT, image=image)


def test_streaming_stores_combine_and_read_nothing(run, host):
    """Each step stores to the stack too."""
    steps = [f"stream:{line}" for line in range(10) for _ in range(3)]
    stats = run(host, "none", "load:63", "measure", *steps, guest=SCRIPT, settings=ROOMY).stats
    assert (stats["nvram_writes.data"], stats["cpu.flushes"], stats["nvram.reads"]) == (10, 10, 0)


@pytest.mark.parametrize("design", ["ssp", "undo"])
def test_an_abort_undoes_a_streaming_store_to_an_uncached_line(run, host, design):
    others = [f"store:{line}" for line in range(100, 500)]  # which leave bytes in every way
    run(host, design, *others, "begin", "stream:5", "abort", "is:5=0", guest=SCRIPT)


def test_only_a_fence_waits_for_a_flush(run, host):
    def cycles(*steps):
        slow = ROOMY | {"nvram.write_latency": "10us"}
        words = ["store:0", "load:1", "store:32", "measure", *steps]
        return run(host, "none", *words, settings=slow, guest=SCRIPT).stats["cycles"]

    assert 1 < cycles("flush:0", "store:1", "flush:32") / 37_000 < 1.8
    for fence in ("fence", "exchange"):
        assert 2 < cycles("flush:0", fence, "flush:32") / 37_000 < 3


def test_the_allocator(conforms, host):
    conforms(host, "ssp", "allocates")


@pytest.mark.parametrize("design", ["ssp", "undo"])
def test_a_system_call_that_writes_the_heap_in_a_section(conforms, host, design, tmp_path):
    text = "".join(f"{number}\n" for number in range(80))
    (tmp_path / "input").write_text(text)
    assert conforms(host, design, "system_calls", tmp_path / "input").output.startswith(text)


@pytest.mark.parametrize(("design", "threads"), [*((name, 4) for name in DESIGNS), ("ssp", 2)])
def test_threads(conforms, host, design, threads):
    conforms(host, design, "bank", threads)


@pytest.mark.parametrize("domain", ["media", "eadr"])
@pytest.mark.parametrize("design", ["redo", "redo-async"])
def test_a_committed_line_goes_home_unchanged_by_the_next_section(run, host, design, domain):
    guest = GUESTS / "change_after_commit.c"
    settings = {"nvram.domain": domain, "redo.log_size": "24KiB"}
    stats = run(host, design, guest=guest, settings=settings).stats
    assert (stats["transactions"], stats["aborts"]) == (4, 4)
    assert domain == "eadr" or (stats["redo.begin_cycles"] > 0) == (design == "redo")


def test_consolidated_lines_stay_cached(build, simulate, host):
    """The last load's page and line have been merged, but only the TLB has lost them."""
    name, choices = host
    others = [f"load:{64 * page}" for page in range(1, 20)]
    steps = ["begin", "store:0", "end", *others, "begin", "store:64", "end", "measure", "load:0"]
    settings = SMALL_HEAP | choices | {"tlb.entries": 16}
    guest = build(SCRIPT)
    whole, last = (
        simulate(guest, "ssp", settings, chosen, host=name).stats
        for chosen in (["measure", *steps[:-2]], steps)
    )
    assert whole["nvram_writes.consolidation"] == 1
    assert (last["tlb.heap_misses"], last["nvram.reads"]) == (1, 0)


def test_only_the_regions_count(conforms, host):
    stats = conforms(host, "ssp", "regions").stats
    assert (stats["transactions"], stats["aborts"]) == (2, 0)
    assert (stats["nvram_writes.data"], stats["nvram_writes.journal"]) == (2, 2)
    assert 0 < stats["instructions"] < 200


@pytest.mark.parametrize(
    ("design", "domain"), [("ssp", "media"), ("ssp", "eadr"), ("undo", "adr"), ("redo", "media")]
)
def test_an_image_crashed_on_one_host_recovers_on_the_other(run, host, design, domain, tmp_path):
    options = {"settings": {"nvram.domain": domain}, "image": tmp_path / "heap.image"}
    assert "the bank is new" in run(ENGINE, design, "bank", **options).output
    for crashes, recovers in ((host, ENGINE), (ENGINE, host)):
        cut = run(crashes, design, "bank", 2, crash_at=30, **options)
        assert (cut.power_cut_at, cut.stats["nvram_writes.total"]) == (30, 30)
        assert 0 < cut.stats["transactions"] < 48
        assert "the bank balances" in run(recovers, design, "bank", **options).output


@pytest.mark.parametrize(
    ("design", "settings"),
    [
        *(pytest.param(name, {}, id=name) for name in (*ATOMIC, "undo-packed", "shadow")),
        pytest.param("ssp", SSP_VARIANT, id="ssp-variant"),
    ],
)
def test_a_random_program(run, host, design, settings):
    guest = GUESTS / "random_program.c"
    result = run(host, design, 1, 3, 9, guest=guest, settings=settings)
    assert result.output == "the heap matches its mirror\n"
