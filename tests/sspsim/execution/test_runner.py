"""The runner, and the store that keeps its results."""

import os
import shutil
import signal
from dataclasses import replace

import sspsim
from sspsim.execution import jobs, run_store, runner
from sspsim.hosts.engine import EngineHost
from sweep_support import records


def job(design="ssp", settings=None, arguments=(), tx=20):
    options = {"arguments": arguments, "settings": settings, "tx": tx, "size": 600, "seed": 1}
    return jobs.plan("sps", [design], options)[0]


def simulated(stats):
    return {name: value for name, value in stats.items() if name != "host_seconds"}


def test_parallel_results_come_in_order_and_equal_plain_runs(tmp_path):
    designs = ["undo", "ssp", "undo", "redo"]
    results = runner.run_all(map(job, designs), run_store.Store(tmp_path), 3)
    assert len(records(tmp_path)) == 3
    for design, result in zip(designs, results, strict=True):
        plain = sspsim.run("sps", design, tx=20, size=600, seed=1, capture=True)
        assert simulated(result.stats) == simulated(plain.stats)
    assert runner.run_all(map(job, designs), run_store.Store(tmp_path), 1) == results


def test_no_result_is_served_for_another_binary_config_simulator_or_heap(tmp_path, monkeypatch):
    store = run_store.Store(tmp_path)
    binary, simulator = tmp_path / "sps", tmp_path / "simulator"
    shutil.copy(job().target.binary, binary)
    simulator.write_text("one")
    monkeypatch.setattr(run_store.engine, "LOADED", simulator)

    builder = store.builder(job("none", tx=0))
    runner.run_all([builder], store, 1)
    base = replace(
        job(),
        target=replace(job().target, binary=binary),
        image=builder.image,
        save_image=False,
    )
    runner.run_all([base], store, 1)
    assert store.find(replace(base, design="undo")) is None
    assert store.find(replace(base, config=job(settings={"tlb.entries": 8}).config)) is None
    assert store.find(replace(base, target=job(tx=21).target)) is None
    for file in (binary, simulator, builder.image):
        assert store.find(base) is not None
        original = file.read_bytes()
        file.write_bytes(original + b"\0")
        assert store.find(base) is None, file
        file.write_bytes(original)


def test_a_damaged_record_or_a_lost_heap_is_made_again(tmp_path):
    store = run_store.Store(tmp_path)
    builder = store.builder(job("none", tx=0))
    runner.run_all([builder], store, 1)
    heap = builder.image.read_bytes()
    (record,) = (tmp_path / "runs").iterdir()
    for damage in (builder.image.unlink, lambda: record.write_text('{"outcome"')):
        damage()
        assert store.find(builder) is None
        runner.run_all([builder], store, 1)
        assert store.find(builder) is not None
        assert builder.image.read_bytes() == heap


def test_a_failed_or_killed_run_fails_alone_and_is_not_kept(tmp_path):
    class Dying(EngineHost):
        def simulate(self, *_):
            os.kill(os.getpid(), signal.SIGKILL)

    batch = [job(arguments=["--nonsense", "1"]), replace(job("undo"), host=Dying()), job()]
    refused, killed, fine = runner.run_all(batch, run_store.Store(tmp_path), 2)
    assert "unknown option '--nonsense'" in refused.output
    assert "ended with signal SIGKILL" in killed.reason
    assert fine.stats["transactions"] == 20
    assert len(records(tmp_path)) == 1
