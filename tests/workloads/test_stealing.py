"""With --steal, every thread works until the measured region ends."""

import pytest

SMALL_POOL = {"runtime.pool_size": "8MiB", "spht.logs": 8, "spht.log_size": "64KiB"}
TINY_TPCC = ["--items", "20", "--customers", "2", "--warmup", "0"]


@pytest.mark.parametrize(
    ("workload", "design", "settings", "flags", "threads", "each", "size"),
    [
        ("hash-zipf", "ssp", {}, ["--warmup", "50"], 4, 100, 64),
        ("ycsb-a", "recow", {}, ["--warmup", "50"], 4, 100, 64),
        ("tpcc", "spht", SMALL_POOL, TINY_TPCC, 6, 10, 6),
    ],
)
def test_each_transaction_runs_once_in_uneven_shares(
    simulate, workload, design, settings, flags, threads, each, size
):
    def shares(steal):
        options = {"threads": threads, "tx": threads * each, "size": size, "per_core": True}
        run = simulate(workload, design, settings, [*flags, "--steal", steal], **options)
        assert run.output.endswith(" ok\n")
        return [core["transactions"] for core in run.breakdowns["cores"] if core["transactions"]]

    assert shares("0") == [each] * threads
    stolen = shares("1")
    assert sum(stolen) == threads * each
    assert max(stolen) > each
