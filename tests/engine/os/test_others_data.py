"""A program's data is in NVRAM with no edits: through malloc, libpmem or libpmemobj."""

import subprocess

import pytest

from locations import GUESTS, ROOT
from machines import installed
from sspsim import RunFailed
from sspsim.build import software

LIBPMEM = """
#include <libpmem.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char** argv) {
  int is_pmem;
  char* at = pmem_map_file("/pmem/f", atol(argv[1]), PMEM_FILE_CREATE, 0600, NULL, &is_pmem);
  if (!at) return 1;
  printf("%d %d\\n", is_pmem, at[6399]);
  pmem_memset_persist(at, at[0] + 1, 6400);
}
"""
needs_pmdk = pytest.mark.skipif(bool(software.missing_library("pmdk")), reason="PMDK is missing")


@pytest.fixture
def linked(build, tmp_path):
    def linked(how, source, *flags):
        if how == "static":
            return build(source, *flags)
        compiler = installed("g++" if source.suffix == ".cc" else "gcc")
        subprocess.run([compiler, "-O1", source, *flags, "-o", tmp_path / "guest"], check=True)
        return tmp_path / "guest"

    return linked


@pytest.mark.parametrize("how", ["static", "dynamic"])
def test_persistent_malloc_makes_a_programs_own_flushes_count(linked, simulate, tmp_path, how):
    guest, image = linked(how, GUESTS / "own_flushes.cc", "-pthread"), tmp_path / "heap.img"
    plain = simulate(guest)
    assert (plain.stats["nvram_writes.total"], plain.stats["cpu.dram_flushes"]) == (0, 1000)
    # The second run is given frames that the first has left its data in.
    for _ in range(2):
        result = simulate(guest, persistent_malloc=True, image=image)
        assert result.output == plain.output == "124750 124750 3\n"
        assert result.stats["cpu.dram_flushes"] == result.stats["nvram_writes.log"] == 0
        assert min(result.stats["cpu.heap_flushes"], result.stats["nvram_writes.data"]) >= 1000


@pytest.mark.parametrize("thread_local_bytes", [8, 1400, 2800])
def test_even_the_first_block_of_a_static_program_is_persistent(
    build, simulate, thread_local_bytes
):
    guest = build(
        f"#include <stdlib.h>\n__thread char own[{thread_local_bytes}];\n"
        "int main(void) { __builtin_ia32_clflush(malloc(8)); __builtin_ia32_clflush(own); }"
    )
    assert simulate(guest, persistent_malloc=True).stats["cpu.dram_flushes"] == 1


def test_persistent_malloc_leaves_sections_and_pm_alloc_alone(build, simulate):
    guest = build(GUESTS / "blocks.cc")
    assert simulate(guest, persistent_malloc=True).output == simulate(guest).output


def test_persistent_malloc_names_a_full_nvram(build, simulate):
    guest = build(
        "#include <stdlib.h>\nint main(void) { for (;;) *(volatile char*)malloc(4000) = 1; }"
    )
    with pytest.raises(RunFailed, match=r"used up the simulated NVRAM: raise nvram\.size"):
        simulate(
            guest, "none", {"nvram.size": "256MiB", "sim.check": False}, persistent_malloc=True
        )


@needs_pmdk
@pytest.mark.parametrize("how", ["static", "dynamic"])
def test_libpmem_finds_real_persistent_memory(linked, simulate, tmp_path, how):
    source, image = tmp_path / "fill.c", tmp_path / "heap.img"
    source.write_text(LIBPMEM)
    guest = linked(how, source, "-lpmem")
    first, second = (simulate(guest, arguments=[8192], image=image) for _ in range(2))
    assert (first.output, second.output) == ("1 0\n", "1 1\n")
    assert second.stats["cpu.flushes"] >= second.stats["nvram_writes.data"] == 100
    with pytest.raises(RunFailed, match=r"/pmem/f is too large .* 65536 MiB.* raise nvram\.size"):
        simulate(guest, arguments=[1 << 36])


@needs_pmdk
def test_a_dynamic_libpmemobj_recovers_its_pool(linked, simulate, tmp_path, capfd):
    intrinsics = [f"-I{ROOT}/ssp_isa", *(ROOT / "ssp_isa").glob("*.c")]
    guest = linked("dynamic", ROOT / "examples/bank_pmemobj.c", *intrinsics, "-lpmemobj")
    image = tmp_path / "heap.img"
    assert simulate(guest, "pmdk", image=image).output == "100 moved, 0 lost\n"
    assert "linked dynamically, so its transactions are not counted" in capfd.readouterr().err
    assert simulate(guest, "pmdk", image=image, crash_at=333).power_cut_at == 333
    moved, rest = simulate(guest, "pmdk", image=image).output.split(" ", 1)
    assert (200 < int(moved) < 300, rest) == (True, "moved, 0 lost\n")
