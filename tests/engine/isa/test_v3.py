"""x86-64-v3 is announced, timed and persisted, and the bundled workloads stay below it."""

import pytest

import sspsim
from locations import GUESTS
from machines import needs_v3

pytestmark = needs_v3


@pytest.fixture(scope="module")
def wide(build, simulate):
    guest = build(GUESTS / "wide.c", "-march=native")
    return lambda case, **settings: simulate(guest, "ssp", settings, [case])


@pytest.mark.parametrize(("case", "writes"), [("plain", 0), ("stream", 100), ("masked", 100)])
def test_only_streaming_stores_reach_nvram_at_a_fence(wide, case, writes):
    result = wide(case)
    assert result.output == "3200 1\n"
    assert result.stats["nvram_writes.data"] == writes


def test_a_wide_store_across_lines_is_all_in_its_section(wide):
    result = wide("section")
    assert (result.output, result.stats["sections.lines"]) == ("3200 1\n", 200)


def test_a_signal_handler_leaves_the_upper_halves_alone(wide):
    assert wide("signal").output == "3200 1\n"


def test_what_is_announced_can_be_chosen_and_is_recorded(wide, simulate):
    usual, older = wide("plain"), wide("plain", **{"cpu.isa": "x86-64-v2"})
    assert (usual.provenance["isa"], older.provenance["isa"]) == ("x86-64-v3", "x86-64-v2")
    assert older.output == "3200 0\n"
    assert "family" in usual.provenance["processor"]
    assert simulate("sps", tx=1, size=10).provenance["isa"] == "x86-64-v2"


def test_native_means_the_simulated_processor(cli):
    macros = cli("cc", "-march=native", "-dM", "-E", "-xc", "-", input="").stdout
    assert all(f"__{name}__" in macros for name in ("AVX2", "FMA", "BMI2", "CLWB", "RTM"))
    assert not any(name in macros for name in ("AVX512", "SHA", "RDRND", "SSE4A"))


def test_gem5_refuses_a_binary_that_is_marked_as_v3(build):
    guest = build("int main(void) {}", "-Wl,-z,x86-64-v3")
    with pytest.raises(sspsim.BadInput, match=r"needs x86-64-v3 .* gem5 lacks"):
        sspsim.run(guest, host="gem5", gem5="true")
