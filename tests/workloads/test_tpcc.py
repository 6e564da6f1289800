"""tpcc's inputs, limits and isolation, and the software designs under it.

The tests that loop over all workloads run it too. One of them breaks each of its twelve consistency
conditions in turn, with heap_damage.tpcc_corruptions.
"""

import subprocess
from collections import Counter, namedtuple

import pytest

from heap_damage import Image
from locations import ROOT
from native_support import (
    CRASHED,
    FLAGS,
    ISA_SOURCES,
    assert_ok,
    assert_stops,
    mock_host_builder,
    run,
    run_on_pool,
    workload_sources,
)
from sspsim.build import software
from workload_sample import small

NEW_ORDER, PAYMENT, ORDER_STATUS, DELIVERY, STOCK_LEVEL = range(5)
Task = namedtuple("Task", "kind home customer_home by_name customer items suppliers")
TINY = "--size 2 --items 50 --customers 6"


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return mock_host_builder(tmp_path_factory.mktemp("native"))


@pytest.fixture
def heap(tmp_path):
    return tmp_path / "heap"


@pytest.fixture
def tpcc(native):
    return native("tpcc")


@pytest.fixture(scope="module")
def isolated(tmp_path_factory):
    """Over a mock runtime whose transactions take turns, and that wants each read inside one."""
    binary = tmp_path_factory.mktemp("isolated") / "tpcc"
    sources = [
        *(ROOT / "tests/native" / name for name in ("mock_runtime.c", "mock_isolation.c")),
        *workload_sources("tpcc"),
        *ISA_SOURCES,
    ]
    wraps = "-Wl,--wrap=rt_begin,--wrap=rt_commit,--wrap=rt_read"
    flags = [*FLAGS, "-O0", "-DSSPSIM_SOFTWARE", "-DSSPSIM_ISOLATED", wraps]
    subprocess.run(["gcc", "-std=c11", *flags, *sources, "-lm", "-o", binary], check=True)
    return binary


@pytest.fixture
def draw(native):
    def draw(mix=0, warehouses=4, thread=0, threads=4, count=40_000):
        arguments = f"{mix} {warehouses} {thread} {threads} {count}"
        binary = native("tests/native/tpcc_inputs.c", "workloads/tpcc/inputs.c")
        lines = run(binary, arguments).stdout.splitlines()
        rows = [list(map(int, line.split())) for line in lines]
        return [Task(*row[:5], row[5::2], row[6::2]) for row in rows]

    return draw


def assert_share(outcomes, share):
    """Within four standard deviations."""
    count = len(outcomes)
    assert abs(sum(outcomes) / count - share) <= 4 * (share * (1 - share) / count) ** 0.5


@pytest.mark.parametrize(("mix", "percents"), [(0, [45, 43, 4, 4, 4]), (1, [0, 25, 50, 25, 0])])
def test_each_mix_has_its_shares(draw, mix, percents):
    tasks = draw(mix, count=20_000)
    for kind, percent in enumerate(percents):
        assert_share([task.kind == kind for task in tasks], percent / 100)


def test_inputs_follow_the_specification(draw):
    tasks = draw()
    orders, payments, statuses = ([t for t in tasks if t.kind == kind] for kind in range(3))
    assert {len(order.items) for order in orders} == set(range(5, 16))
    assert_share([order.items[-1] == 100_000 for order in orders], 0.01)
    assert max(item for order in orders for item in order.items[:-1]) < 100_000
    assert_share([home != order.home for order in orders for home in order.suppliers], 0.01)
    assert_share([task.customer_home != task.home for task in payments], 0.15)
    assert {task.customer_home for task in payments} == {0, 1, 2, 3}
    assert all(task.customer_home == task.home for task in orders + statuses)
    for lookups in (payments, statuses):
        assert_share([task.by_name for task in lookups], 0.6)

    # NURand(1023, 1, 3000), worked out exactly: the tenth of the customers that it favours most.
    law = Counter(((a | b) + 614) % 3000 for a in range(1024) for b in range(1, 3001))
    hot = dict(law.most_common(300))
    assert_share([order.customer in hot for order in orders], sum(hot.values()) / law.total())


@pytest.mark.parametrize(
    ("warehouses", "homes"), [(7, [{0, 3, 6}, {1, 4}, {2, 5}]), (2, [{0}, {1}, {0}])]
)
def test_threads_have_home_warehouses(draw, warehouses, homes):
    drawn = [draw(0, warehouses, thread, len(homes), 100) for thread in range(len(homes))]
    assert [{task.home for task in tasks} for tasks in drawn] == homes


@pytest.mark.parametrize(
    "arguments",
    [
        "--size 1 --items 100000 --customers 3000 --threads 1",
        "--size 256 --items 1 --customers 1 --threads 1",
        "--size 2 --threads 1 --mix read",
        "--size 3 --threads 3 --home any --by-name 100",
    ],
)
def test_options_at_their_limits(tpcc, arguments):
    assert_ok(run(tpcc, arguments))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--size 100000", "--size counts warehouses"),
        ("--items 100001", "--items"),
        ("--customers 0", "--customers"),
        ("--mix both", "write or read"),
        ("--by-name 101", "--by-name"),
        ("--size 32 --items 100000", "does not fit"),
    ],
)
def test_bad_options_exit_2(tpcc, heap, arguments, message):
    assert_stops(run(tpcc, arguments, heap), 2, message)


def test_a_full_heap_is_named(tpcc, heap):
    result = run(tpcc, "--size 1 --threads 1 --items 100000 --tx 100000", heap)
    assert_stops(result, 1, "orders and history only grow")


def test_a_heap_of_another_shape_or_layout_is_refused(tpcc, heap):
    assert_ok(run(tpcc, f"{TINY} --tx 0", heap))
    assert_stops(run(tpcc, f"{TINY} --items 51", heap), 2, "size 2, items 50, customers 6")
    image = Image(heap)
    image[image.data] += 1
    assert_stops(run(tpcc, TINY, heap), 2, "layout 2")


def test_an_interrupted_loading_makes_the_same_tables(isolated, tmp_path):
    whole, pool = run_on_pool(isolated, f"{TINY} --tx 0"), tmp_path / "pool"
    assert_ok(whole)
    for seed in range(1, 5):
        result = run_on_pool(isolated, f"{TINY} --tx 0 --seed {seed}", pool=pool, crash_at=25)
        assert result.returncode == CRASHED
    assert run_on_pool(isolated, f"{TINY} --tx 0 --seed 9", pool=pool).stdout == whole.stdout


def test_an_isolating_runtime_gets_no_locks_and_every_read(isolated):
    assert b"choose_locks" not in isolated.read_bytes()
    assert_ok(run_on_pool(isolated, f"{TINY} --threads 3 --preload 0"))


def test_many_threads_share_few_warehouses(simulate):
    result = simulate("tpcc", "none", threads=64, tx=64, **small("tpcc", 0))
    assert result.stats["transactions"] == 64


def test_threads_meet_more_often_if_any_warehouse_may_be_home(simulate):
    def conflicts(home):
        arguments = f"--items 50 --customers 6 --warmup 0 --by-name 0 --home {home}".split()
        result = simulate("tpcc", "spht", threads=4, tx=80, size=4, arguments=arguments)
        assert result.output.endswith(" ok\n")
        return result.stats["htm.aborts.conflict"]

    assert conflicts("any") > conflicts("own")


@pytest.mark.parametrize("design", ["archtm", "pmdk", "recow", "specpmt"])
def test_a_software_design_runs_it(simulate, design):
    if obstacle := software.missing_library(design):
        pytest.skip(obstacle)
    result = simulate("tpcc", design, config="tiny", threads=3, tx=30, **small("tpcc", 0))
    assert result.stats["transactions"] == 30
    assert result.output.endswith(" ok\n")
