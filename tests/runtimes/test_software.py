"""Software designs: how they are built, counted and crashed, and the real libpmemobj."""

import shlex
import sys

import pytest

import sspsim
from locations import ROOT
from sspsim import BadInput
from sspsim.build import software
from sspsim.config import runtimes

EXAMPLES = ROOT / "examples"
SMALL = {"tx": 8, "size": 32, "arguments": ["--warmup", "0"]}
CHAINED = {"points": 6, "subsets": 2, "chains": 1}
POOL = {"runtime.pool_size": "16MiB"}


def needs(design):
    obstacle = software.missing_library(design)
    return pytest.mark.skipif(obstacle is not None, reason=str(obstacle))


DESIGNS = [pytest.param(design, marks=needs(design)) for design in runtimes.declared()]


@pytest.mark.parametrize("design", DESIGNS)
def test_a_workload_ends_as_it_does_in_hardware(simulate, design):
    ours, theirs = (simulate("hash-rand", name, POOL, tx=40, size=64) for name in (design, "ssp"))
    assert ours.output == theirs.output
    assert ours.stats["transactions"] == 40
    assert ours.stats["nvram_writes.data"] + ours.stats["nvram_writes.log"] > 0
    assert 0 < ours.stats["commit_latency.p50"] < ours.stats["cycles"]


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("threads", [1, 4])
def test_crash_search_finds_nothing(design, threads):
    # A restart of libpmemobj costs as much as ten of another's.
    effort = {"points": 3, "subsets": 1, "chains": 0} if design == "pmdk" else CHAINED
    report = sspsim.crash("hash-rand", design, threads=threads, settings=POOL, **effort, **SMALL)
    assert (report.violations, report.chain_failures, report.examples) == (0, [], [])
    assert (report.points, report.chains) == (effort["points"], effort["chains"])
    assert report.recovery["max_cycles"] > 0


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("mistake", ["drop_flush", "drop_fence"])
def test_crash_search_finds_a_planted_mistake(design, mistake):
    options = SMALL | {
        # SpecPMT notes its first write to part of a line with a locked instruction, which fences.
        "tx": {"pmdk": 1, "specpmt": 6}.get(design, 2),
        "settings": POOL,
        "fault": f"{design}_{mistake}",
        "check": "none",
    }
    # Any late state shows a lost flush. A missing fence needs the right point and subset.
    effort = {"subsets": 1, "points": 4} if mistake == "drop_flush" else {"subsets": 8}
    report = sspsim.crash("sps", design, chains=0, **effort, **options)
    assert report.violations > 0
    words = shlex.split(report.examples[0].replay)
    again = sspsim.crash("sps", design, replay=words[words.index("--replay") + 1], **options)
    assert (again.states, again.examples[0].what) == (1, report.examples[0].what)


def test_crash_search_notices_a_leaked_block():
    options = SMALL | {"settings": POOL, "points": 4, "subsets": 1}
    report = sspsim.crash("hash-rand", "specpmt", fault="specpmt_drop_free", **options)
    assert report.examples[0].what.startswith("recovery leaks")
    assert report.program.violations == 0


def test_a_program_that_splits_a_transaction_fails_though_its_runtime_is_sound(build):
    source = (EXAMPLES / "bank_runtime.c").read_text(encoding="utf-8").replace("< 100", "< 2")
    split = source.replace("to = add(", "rt_commit(), rt_begin(), to = add(")
    for text, fails in ((source, False), (split, True)):
        report = sspsim.crash(
            build(text, "--design", "specpmt"), "specpmt", settings=POOL, **CHAINED
        )
        assert (report.oracle.violations, report.program.checked) == (0, True)
        assert (report.program.violations > 0) == fails


def test_a_program_of_ones_own_links_with_a_runtime(build, simulate):
    bank = build(EXAMPLES / "bank_runtime.c", "--design", "specpmt")
    assert simulate(bank, "specpmt", POOL).output == "100 moved, 0 lost\n"
    with pytest.raises(BadInput, match="run it with --design specpmt"):
        simulate(bank, "ssp")
    with pytest.raises(BadInput, match="sspsim cc --design pmdk"):
        simulate(sys.executable, "pmdk")


@needs("pmdk")
def test_a_libpmemobj_program_survives_a_power_cut(build, simulate, tmp_path, capsys):
    bank, image = build(EXAMPLES / "bank_pmemobj.c", "-lpmemobj"), tmp_path / "pool.img"
    cut = simulate(bank, "pmdk", image=image, crash_at=333)
    acknowledged = cut.stats["transactions"]
    assert 0 < acknowledged < 100
    assert cut.stats["nvram_writes.log"] > cut.stats["nvram_writes.data"] >= 2 * acknowledged
    after = simulate(bank, "pmdk", image=image)
    assert after.output in [f"{acknowledged + more} moved, 0 lost\n" for more in (100, 101)]
    assert after.stats["recovery.cycles"] > 0
    simulate(bank, "ssp", crash_at=1)
    assert "use --design pmdk" in capsys.readouterr().err


@needs("pmdk")
def test_libpmemobj_skips_its_flushes_under_eadr(simulate):
    adr, eadr = (
        simulate("hash-rand", "pmdk", POOL | {"nvram.domain": domain}, tx=20, size=64).stats
        for domain in ("adr", "eadr")
    )
    assert adr["nvram_writes.data"] >= 20
    assert eadr["nvram_writes.data"] == 0


def test_another_designs_data_in_an_image_is_kept_and_named(simulate, tmp_path, capsys):
    def run(design, tx):
        output = simulate(
            "hash-rand", design, POOL, tx=tx, size=32, image=tmp_path / "a.img"
        ).output
        return output.split("items")[1], capsys.readouterr().err

    contents, warning = run("recow", 9)
    assert warning == ""
    assert "data of recow, which ssp does not read" in run("ssp", 0)[1]
    assert "recow and of the hardware designs, which archtm" in run("archtm", 0)[1]
    assert run("recow", 0) == (contents, "")


def test_a_run_that_is_cut_again_reports_its_recovery(simulate, tmp_path):
    options = {"tx": 60, "size": 32, "image": tmp_path / "a.img"}
    simulate("hash-rand", "recow", POOL, crash_at=100, **options)
    (tmp_path / "b.img").write_bytes(options["image"].read_bytes())
    cut = simulate("hash-rand", "recow", POOL, crash_at=200, **options)
    whole = simulate("hash-rand", "recow", POOL, **options | {"image": tmp_path / "b.img"})
    assert (cut.power_cut_at, cut.stats["recovery.cycles"]) == (200, whole.stats["recovery.cycles"])


def test_a_pool_that_does_not_fit_is_bad_input(simulate):
    with pytest.raises(BadInput):
        simulate("hash-rand", "recow", {"runtime.pool_size": "16GiB"}, tx=1, size=32)


def test_archtm_can_cut_a_programs_own_slabs_into_pieces(simulate):
    pieces = POOL | {"archtm.largest_object": "2KiB"}
    options = {"threads": 1, "tx": 20, "size": 64}
    whole, cut = (simulate("kvcache", "archtm", keys, **options) for keys in (POOL, pieces))
    assert whole.output == cut.output
    assert cut.stats["archtm.copied_lines"] < whole.stats["archtm.copied_lines"] / 3
    report = sspsim.crash("kvcache", "archtm", settings=pieces, **CHAINED, **options)
    assert (report.violations, report.chain_failures) == (0, [])


def test_a_missing_library_is_named(cli, tmp_path):
    compiler = tmp_path / "cc"
    compiler.write_text('#!/bin/sh\necho "${1#-print-file-name=}"\n')
    compiler.chmod(0o755)
    done = cli("run", "sps", "--design", "pmdk", env={"CC": str(compiler)})
    assert done.returncode == 2
    assert "apt-get install libpmemobj-dev" in done.stderr


def test_gem5_refuses_a_software_design(cli):
    done = cli("compare", "sps", "--designs", "pmdk,ssp", "--host", "gem5", "--gem5", "true")
    assert done.returncode == 2
    assert "pmdk is a software design" in done.stderr
