"""With --steal, every thread works until the measured region ends."""

import pytest


@pytest.mark.parametrize(("workload", "design"), [("hash-zipf", "ssp"), ("ycsb-a", "recow")])
def test_each_transaction_runs_once_in_uneven_shares(simulate, workload, design):
    def shares(steal):
        flags = ["--steal", steal, "--warmup", "50"]
        run = simulate(workload, design, {}, flags, threads=4, tx=400, size=64, per_core=True)
        assert run.output.endswith(" ok\n")
        return [core["transactions"] for core in run.breakdowns["cores"] if core["transactions"]]

    assert shares("0") == [100] * 4
    stolen = shares("1")
    assert sum(stolen) == 400
    assert max(stolen) > 100
