"""Persistent memory objects under gpmo and lpmo: the calls, what is written, and crashes."""

import pytest

import sspsim
from locations import GUESTS, ROOT
from sspsim import BadInput, RunFailed
from sspsim.build import software

GUEST = GUESTS / "objects.c"
POOL = {"runtime.pool_size": "16MiB"}
DESIGNS = ["gpmo", "lpmo"]
each_design = pytest.mark.parametrize("design", DESIGNS)
_LACKS = software.missing_workload_library("lmdb-a")
needs_lmdb = pytest.mark.skipif(_LACKS is not None, reason=str(_LACKS))


@pytest.fixture
def run(build, simulate):
    def run(design, *arguments, settings=None, **options):
        result = simulate(build(GUEST), design, settings, arguments, **options)
        assert options.get("crash_at") or result.output == "ok\n"
        return result.stats

    return run


@each_design
@pytest.mark.parametrize("case", ["refusals", "semantics"])
def test_the_calls(run, design, case):
    assert run(design, case)["pmo.attaches"] == 3


@pytest.mark.parametrize(
    ("detached", "message"), [(0, "attached for reading"), (1, r"write to 0x4\w+, at")]
)
def test_an_access_that_is_not_allowed_faults(run, detached, message):
    with pytest.raises(RunFailed, match=message):
        run("lpmo", "misuse", detached)


def test_other_designs_are_refused(run):
    for design in ("ssp", "recow"):
        with pytest.raises(BadInput, match="use --design lpmo"):
            run(design, "refusals")
    with pytest.raises(BadInput, match="use --design lpmo"):
        sspsim.run("lmdb-a")


@each_design
@pytest.mark.parametrize("cores", [1, 2, 8])
def test_threads_take_turns_with_the_kernels_on_few_cores(run, design, cores):
    stats = run(design, "crowd", settings={"cpu.cores": cores, "os.time_slice": "10us"})
    assert stats["transactions"] == 18
    assert stats["pmo.background_cycles"] > 0


@pytest.mark.parametrize(("design", "log"), [("gpmo", 5), ("lpmo", 5 * 64)])
def test_the_writes_of_a_psync_of_one_line_in_five_pages(run, design, log):
    stats = run(design, "fill", 5, 2)
    causes = {cause: stats[f"nvram_writes.{cause}"] for cause in ("data", "log", "journal")}
    assert causes == {"data": 5 * 64, "log": log, "journal": 5 + 2}
    assert (stats["transactions"], stats["pmo.pages_synced"]) == (1, 5)


@each_design
@pytest.mark.parametrize(
    ("key", "paid"),
    [
        ("cipher_cycles", {"fault": 5 * 64, "psync": 5 * 64}),
        ("hash_cycles", {"fault": 5 * 64, "attach_stall": 5 * 64}),
        ("scan_cycles", {"psync": 5}),
        ("fault_latency", {"fault": 5}),
        ("attach_latency", {"attach": 1}),
        ("queue_latency", {"detach": 1}),
    ],
)
def test_where_each_cost_is_paid(run, design, key, paid):
    def times(cost):
        given = f"{cost} cycles" if key.endswith("cycles") else f"{cost}ns"
        keys = {f"pmo.{key}": given, "cpu.frequency": "1GHz", "lpmo.depth": 0}
        stats = run(design, "session", 5, settings=keys)
        parts = ("fault", "attach", "attach_stall", "detach")
        psync = stats["pmo.psync_data_cycles"] + stats["pmo.psync_other_cycles"]
        return {part: stats[f"pmo.{part}_cycles"] for part in parts} | {"psync": psync}

    cheap, dear = times(20000), times(40000)
    counts = {part: round((dear[part] - cheap[part]) / 20000) for part in cheap}
    assert {part: count for part, count in counts.items() if count} == paid


@pytest.mark.parametrize("pages", [["an object's"], []])
def test_an_instruction_that_faults_keeps_its_flags(build, simulate, pages):
    assert simulate(build(GUEST.with_name("restarts.c")), "lpmo", None, pages).output == "ok\n"


@pytest.mark.parametrize(
    ("depth", "stride", "predicted", "used"),
    [(0, 1, 0, 0), (1, 1, 63, 63), (3, 2, 63, 31), (1, 2, 32, 0), (1000, 8, 63, 7)],
)
def test_the_predictor_counts(run, depth, stride, predicted, used):
    stats = run("lpmo", "stream", stride, 40, settings={"lpmo.depth": depth})
    assert (stats["lpmo.predictions"], stats["lpmo.predictions_used"]) == (predicted, used)
    assert stats["lpmo.accuracy"] == (used / predicted if predicted else 0)
    assert stats["lpmo.coverage"] == used / (64 / stride)
    assert stats["lpmo.timeliness"] == (1 if used else 0)


def test_a_prediction_is_late_if_its_thread_is(run):
    stats = run("lpmo", "stream", 1, 0, settings={"lpmo.depth": 1, "os.wake_latency": "1ms"})
    assert (stats["lpmo.predictions_used"], stats["lpmo.timeliness"]) == (63, 0)


def test_the_cxl_machines_put_the_shadows_where_they_say(simulate):
    def cycles(machine, **link):
        keys = POOL | {"pmo.psync_every": 10**6, "l2.size": "32KiB", "l3.size": "64KiB"}
        keys |= {f"cxl.{key}": value for key, value in link.items()}
        result = simulate("sps", "lpmo", keys, ["--check", 0], machine, tx=200, size=30000)
        return result.stats["cycles"]

    local, far, none = map(cycles, ("cxl-cl", "cxl-cf", "cxl-c"))
    assert 1.2 * local < far < none / 1.2
    assert cycles("remote-cl") < cycles("remote-cf") < cycles("remote-c")
    assert cycles("cxl-cl", latency="300ns") == pytest.approx(local, rel=0.02)
    assert cycles("cxl-c", cipher_latency="200ns") > 1.1 * none


def test_a_device_that_encrypts_spares_the_kernel(run):
    def cycles(encryption):
        keys = {"pmo.cipher_cycles": "1000 cycles", "cxl.encryption": encryption}
        return run("lpmo", "fill", 5, 2, config="cxl-cl", settings=keys)["cycles"]

    assert cycles(encryption=True) < 5 * 64 * 1000 < cycles(encryption=False)


@pytest.mark.parametrize(
    ("config", "keys", "message"),
    [
        ("cxl-c", {"cxl.encryption": False}, "would leave plaintext"),
        (None, {"lpmo.shadows": "cxl_dram"}, "use --config cxl-cf"),
        ("cxl-cf", {"cxl.dram_size": "8KiB"}, "raise cxl.dram_size"),
        ("cxl-cf", {"cxl.dram_size": "8GiB"}, "raise dram.size"),
    ],
)
def test_a_machine_that_cannot_be_is_refused(run, config, keys, message):
    with pytest.raises(BadInput, match=message):
        run("lpmo", "fill", 5, 1, config=config, settings=keys)


@pytest.mark.parametrize(("design", "config"), [("ssp", "cxl-c"), ("recow", "cxl-cf")])
def test_other_designs_run_on_the_cxl_machines(simulate, design, config):
    near, far = (simulate("sps", design, POOL, (), c, tx=20, size=64) for c in ("optane", config))
    assert near.output == far.output
    assert near.stats["cycles"] < far.stats["cycles"]


@each_design
@pytest.mark.parametrize(
    ("arguments", "domain"),
    [
        (["semantics"], "media"),
        (["fill", 2, 2], "eadr"),
        (["writers"], "adr"),
        (["crowd"], "media"),
    ],
)
def test_crash_search_finds_the_last_psync(build, design, arguments, domain):
    chains = 0 if arguments == ["semantics"] else 1  # that one needs a new image
    options = {"arguments": arguments, "settings": {"nvram.domain": domain}, "chains": chains}
    report = sspsim.crash(build(GUEST), design, check="none", points=12, subsets=2, **options)
    assert (report.violations, report.chain_failures, report.points) == (0, [], 12)


def test_a_psync_that_skips_the_temporary_copy_is_caught(build):
    report = sspsim.crash(
        build(GUEST), "lpmo", arguments=["fill", 1, 1], fault="lpmo_skip_tsc", chains=0
    )
    assert "neither as before" in report.examples[0].what


@each_design
def test_a_cut_keeps_whole_batches_of_transactions(build, simulate, tmp_path, design):
    bank = build(GUEST.parents[2] / "examples/bank_runtime.c", "--design", "lpmo")
    keys, image = POOL | {"pmo.psync_every": 8}, tmp_path / "a.img"
    synced = simulate(bank, design, keys, image=image, crash_at=900).stats["transactions"] // 8 * 8
    assert 0 < synced < 96
    output = simulate(bank, design, keys, image=image).output
    assert output in [f"{synced + more} moved, 0 lost\n" for more in (100, 108)]


@pytest.mark.parametrize(
    ("workload", "size"),
    [
        ("ycsb-f", 200),
        ("lu", 1024),
        ("varmail", 4),
        pytest.param("lmdb-d", 100, marks=needs_lmdb),
        pytest.param("lmdb-a", 100, marks=needs_lmdb),
    ],
)
def test_a_workload_goes_on_after_a_cut_on_four_threads(simulate, tmp_path, workload, size):
    keys = POOL | {"pmo.psync_every": 5, "pmo.reattach_every": 2}
    options = {"threads": 4, "tx": 60, "size": size, "image": tmp_path / "a.img"}
    cut = simulate(workload, "lpmo", keys, ["--preload", 0], crash_at=500, **options)
    assert cut.power_cut_at == 500
    assert simulate(workload, "lpmo", keys, ["--preload", 0], **options).stats["recovery.cycles"]
    after = simulate(workload, "gpmo", keys, ["--preload", 0], **options)
    assert after.output.endswith(" ok\n")
    assert after.stats["pmo.attaches"] >= 5
    with pytest.raises(BadInput, match=r"pmo\.key=2"):
        simulate(workload, "lpmo", keys | {"pmo.key": 2}, **options)


def test_threads_sleep_through_a_long_psync(simulate):
    def stats(cycles):
        keys = POOL | {"pmo.psync_every": 60, "pmo.cipher_cycles": f"{cycles} cycles"}
        keys |= {"sim.parking": "always"}  # for the waits between steps
        return simulate("gauss", "gpmo", keys, threads=3, tx=180, size=4096).stats

    short, long = stats(5000), stats(50000)
    assert long["cycles"] > 5 * short["cycles"]
    assert long["instructions"] == pytest.approx(short["instructions"], rel=0.05)


@pytest.mark.parametrize(
    ("workload", "size", "flag", "cycles"),
    [
        ("tmm", 1024, "--op-cycles", 32 * 16),
        pytest.param("lmdb-c", 100, "--client-us", 1000, marks=needs_lmdb),
    ],
)
def test_a_workload_takes_the_time_that_it_is_given(simulate, workload, size, flag, cycles):
    """`cycles` is what a transaction should take for each unit of the flag."""
    keys = POOL | {"pmo.psync_every": 1000, "cpu.frequency": "1GHz"}
    fast, slow = (
        simulate(workload, "lpmo", keys, [flag, value, "--warmup", 10], tx=50, size=size).stats
        for value in (0, 100)
    )
    assert slow["cycles"] - fast["cycles"] == pytest.approx(50 * 100 * cycles, rel=0.05)


@pytest.mark.parametrize("design", ["gpmo", "lpmo"])
def test_an_attached_objects_file_cannot_be_changed(build, simulate, design, tmp_path):
    guest = build(GUESTS / "attached.c")
    for count in range(2):
        assert simulate(guest, design, image=tmp_path / "a.img").output == f"{count}\n"


def test_recovery_says_how_many_pages_it_took_on_trust(build, cli, tmp_path):
    run = ["--design=lpmo", "--image=a.img"]
    diary, tamper = (build(ROOT / f"examples/{name}.c") for name in ("diary", "tamper"))
    assert "power cut" in cli("run", diary, *run, "--crash-at=300").stderr
    assert cli("run", tamper, *run, "--", "/pmem/diary.pmo", "8192").returncode == 0
    assert "recovery took 1 page(s) on trust" in cli("run", diary, *run).stderr
    assert "on trust" not in cli("run", diary, *run).stderr
