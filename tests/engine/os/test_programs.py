"""Ordinary programs behave as they do natively, and broken ones end with a clear message."""

import os
import random
import re
import shutil
import struct
import subprocess

import pytest

import sspsim
from locations import GUESTS

RUNTIME = GUESTS.parent.parent / "ssp_isa"
INPUT = "to be or\nnot to be\n"
EMPTY = "int main(void) { return 0; }"


def assert_as_native(cli, tmp_path, binary):
    data = tmp_path / "data"
    data.write_bytes(random.Random(1).randbytes(6000))
    native = subprocess.run([binary, data], input=INPUT, capture_output=True, text=True, check=True)
    done = cli("run", binary, "--design", "ssp", "--set", "sim.check=on", "--", data, input=INPUT)
    assert done.returncode == 0, done.stderr
    assert len(native.stdout.splitlines()) > 8
    assert done.stdout.startswith(native.stdout)


@pytest.mark.parametrize(
    ("source", "c", "cxx", "level"),
    [
        ("ordinary.c", "gcc", "g++", "-O0"),
        ("ordinary.c", "gcc", "g++", "-O3 -march=x86-64-v2"),
        ("ordinary.c", "clang", "clang++", "-O1"),
        ("ordinary.c", "clang", "clang++", "-O3"),
        ("ordinary.cc", "gcc", "g++", "-O2"),
        ("ordinary.cc", "clang", "clang++", "-O0"),
    ],
)
def test_the_output_is_the_native_one(cli, tmp_path, source, c, cxx, level):
    if not shutil.which(c) or not shutil.which(cxx):
        pytest.skip(f"{c} or {cxx} is not installed")
    flags = ["-o", "guest", *level.split(), "-lm"]
    built = cli("cc", GUESTS / source, *flags, env=os.environ | {"CC": c, "CXX": cxx})
    assert built.returncode == 0, built.stderr
    assert_as_native(cli, tmp_path, tmp_path / "guest")


def compile_directly(tmp_path, *words):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    subprocess.run(["gcc", *words, "-o", tmp_path / "guest"], input=EMPTY, text=True, check=True)
    return tmp_path / "guest"


def test_a_static_position_independent_executable(cli, tmp_path):
    sources = [GUESTS / "ordinary.c", *RUNTIME.glob("*.c")]
    flags = ["-O1", "-fPIE", "-static-pie", "-pthread", f"-I{RUNTIME}", "-lm"]
    assert_as_native(cli, tmp_path, compile_directly(tmp_path, *sources, *flags))


# In these patterns, AT(f) stands for an address with the symbol f.
FAILURES = {
    "null_read": r"segmentation fault: read of 0x18, AT(null_read)",
    "wild_write": r"segmentation fault: write to 0x123456789, AT(wild_write)",
    "read_only": r"write to 0x\w+005, AT(read_only)",
    "unmapped": r"write to 0x\w+000, AT(unmapped)",
    "straddling": r"write to 0x\w+000, AT(straddling)",
    "past_the_heap": r"write to 0x200180000000, AT(past_the_heap)",
    "wild_flush": r"read of 0x5000, AT(pm_persist) from wild_flush",
    "wild_jump": r"jump to 0x7008, at 0x7008 \(no symbol\)",
    "data_as_code": r"segmentation fault: jump to 0x7",
    "past_the_file": r"bus error: read of .* past the end of /pmem/empty, AT(past_the_file)",
    "misaligned": r"general protection fault.*, AT(misaligned)",
    "recursion": r"segmentation fault: write to 0x\w+, AT(recursion)",
    "in_a_thread": r"AT(null_read) in thread 1001",
    "aborts": r"called abort\(\), at 0x.* from abort from aborts",
    "divides": r"division by zero.*, AT(divides)",
    "forks": r"called abort.* from forks.*; before that, .* fork is not simulated",
    "alarmed": r"raised signal 14 \(Alarm clock\), AT(alarmed)",
    "own_pipe": r"deadlock: reading an empty pipe, at 0x.* from own_pipe",
    "avx512": r"unsupported instruction `vaddps zmm.*`, AT(avx512).*: .* stops at -march=x86-64-v3",
    "undefined": r"invalid or unsupported instruction, AT(undefined)",
    "privileged": r"unsupported instruction `mov rax, cr0`, AT(privileged)",
    "breakpoint": r"breakpoint, AT(breakpoint)",
    "relocks": r"deadlock: waiting on the futex at 0x.* from relocks",
    "joins_a_waiter": r"deadlock: waiting .* in thread 1000; waiting .* in thread 1001",
    "spins": r"deadlock: spinning .*AT(spins)",
    "all_spin": r"deadlock: spinning .*AT(spins).*AT(spin_lock).* in thread 1005",
    "yields": r"deadlock: spinning .* from yields.*; waiting on the futex",
    "counts": r"raise sim.max_instructions, AT(counts)",
    "line_cycle": r"deadlock: core \d waits for line 0x2000.*; core \d waits for .*AT(cross)",
    "joins_in_section": r"deadlock: .*which the section on core 0 owns, AT(takes_line)",
    "left_open": r"section begun AT(left_open) is still open at exit",
    "thread_left_open": r"section begun AT(left_open) is still open at exit.* in thread 1001",
    "stray_end": r"ATOMIC_END with no open section, AT(stray_end)",
    "unopened_end": r"ATOMIC_END with no open section, at 0x.* from unopened_end",
    "unopened_abort": r"ATOMIC_ABORT with no open section, at 0x.* from unopened_abort",
    "stray_doorbell": r"stray access to the doorbell page, .*AT(stray_doorbell)",
    "bypass": r"a store to HEAP bypasses the software log.*AT(bypass)",
    "exits": r"exited with status 3",
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_says_what_and_where(build, simulate, name):
    with pytest.raises(sspsim.RunFailed) as caught:
        simulate(build(GUESTS / "failing.c"), "ssp", {"sim.max_instructions": 3_000_000}, [name])
    heap = re.search(r"the heap is at (\w+)", caught.value.__notes__[0])[1]
    pattern = re.sub(r"AT\((\w+)\)", r"at 0x\\w+ \\(\1[.\\w]*\\+0x\\w+\\)", FAILURES[name])
    assert re.search(pattern.replace("HEAP", heap), str(caught.value))


def test_a_failure_exits_1_and_leaves_no_result_not_even_an_earlier_one(build, cli, tmp_path):
    command = ["run", build(GUESTS / "failing.c"), "--design", "ssp", "--out", "out", "--"]
    assert cli(*command, "nothing").returncode == 0
    assert (tmp_path / "out/result.json").exists()
    done = cli(*command, "null_read")
    assert (done.returncode, "null_read" in done.stderr) == (1, True)
    assert not (tmp_path / "out/result.json").exists()


def patched(data, offset, layout, value):
    end = offset + struct.calcsize(layout)
    return data[:offset] + struct.pack(layout, value) + data[end:]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda elf: b"", "not an x86-64 ELF"),
        (lambda elf: b"#!/bin/sh\n", "is a script.* run its interpreter"),
        (lambda elf: elf[:40], "truncated"),
        (lambda elf: elf[:9000], "truncated"),
        (lambda elf: patched(elf, 4, "B", 1), "another machine"),
        (lambda elf: patched(elf, 18, "H", 183), "another machine"),
        (lambda elf: patched(elf, 16, "H", 1), "object file"),
        (lambda elf: patched(elf, 32, "Q", 2**64 - 8), "damaged"),
        (lambda elf: patched(elf, 56, "H", 0), "nothing to load"),
    ],
)
def test_a_bad_binary_is_bad_input(build, simulate, tmp_path, damage, message):
    (tmp_path / "bad").write_bytes(damage(build(GUESTS / "failing.c").read_bytes()))
    with pytest.raises(sspsim.BadInput, match=message):
        simulate(tmp_path / "bad")


def test_a_missing_dynamic_linker_exits_2(cli, tmp_path):
    guest = compile_directly(tmp_path, "-xc", "-", "-Wl,--dynamic-linker=/absent/ld.so")
    done = cli("run", guest, "--design", "ssp")
    assert (done.returncode, "needs the dynamic linker /absent/ld.so" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("design", "settings", "named"),
    [
        ("ssp", {"l1d.ways": 7}, "l1d.ways"),
        ("none", {"l1i.size": "1000B"}, "l1i.size"),
        ("none", {"l2.size": "16KiB"}, "l2.size must be at least l1d.size"),
        ("none", {"l3.size": "128KiB"}, "l3.size must be at least l2.size"),
        ("ssp", {"l3.ways": 1}, "l3.ways"),
        ("none", {"nvram.row_size": "100B"}, "nvram.row_size"),
        ("none", {"nvram.read_latency": "2ns"}, "bus.line_time"),
        ("none", {"cpu.predictor_entries": 1000}, "power of two"),
        ("ssp", {"cpu.cores": 64, "tlb.entries": 128, "nvram.size": "32GiB"}, "tlb.entries"),
        ("ssp", {"ssp.journal_size": "256B"}, "ssp.journal_size"),
        ("undo", {"undo.log_size": "1GiB"}, "undo.log_size"),
        ("redo", {"redo.log_size": "1GiB"}, "redo.log_size"),
    ],
)
def test_an_impossible_geometry_is_bad_input(simulate, design, settings, named):
    with pytest.raises(sspsim.BadInput, match=named):
        simulate("sps", design, settings, tx=1, size=10)
