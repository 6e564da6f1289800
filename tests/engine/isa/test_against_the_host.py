"""Every instruction that the engine accepts leaves the state that the host's processor does."""

import signal
import struct
import subprocess
from dataclasses import replace
from random import Random

import pytest

import instruction_forms as forms
import sspsim
from locations import GUESTS
from machines import needs_v3

pytestmark = needs_v3
QUICK = {"sim.quick_after": 1}
RECORD = struct.Struct(f"<{len(forms.PARTS)}I")

# What the generator leaves out, since it needs a place to go. Each skips `inc r15` or returns.
BY_HAND = [
    "488d0505000000 ffe0 49ffc7",  # lea rax; jmp rax
    "488d0507000000 50 ff2424 49ffc7",  # lea rax; push rax; jmp [rsp]
    "488d0505000000 ffd0 49ffc7 5b",  # lea rax; call rax; pop rbx
    "488d0507000000 50 ff1424 49ffc7",  # lea rax; push rax; call [rsp]
    "488d2505000000 ffe4 49ffc7",  # lea rsp; jmp rsp
    "488d0507000000 50 c21800 49ffc7",  # lea rax; push rax; ret 24
    "e802000000 eb01 c3",  # call; jmp; ret
    "68d50c2000 9d 9c 58",  # push flags with ID and DF; popf; pushf; pop rax
    "6802020400 9d 9c 58 6a02 9d",  # set AC, read it, and clear it
    "666a41 669d 669c 665b",  # the same in 16 bits
    "b827000000 0f05 31c0",  # getpid, which sets RCX and R11; xor eax, eax
    "c6050100000007 b001",  # a store into the next instruction
    "54 5c 8f0424 ff3424",  # push rsp; pop rsp; pop [rsp]; push [rsp]
]


@pytest.fixture(scope="module")
def compare(build, tmp_path_factory):
    guest = build(GUESTS / "instruction_trials.c")

    def compare(trials, random, *words, **settings):
        folder = tmp_path_factory.mktemp("trials")
        file, output = folder / "trials", folder / "output"
        file.write_bytes(b"".join(trial.packed(random.getrandbits(64)) for trial in trials))
        subprocess.run([guest, file, output], check=True)
        native = output.read_bytes()
        output.unlink()
        arguments = [*words, file, output]
        sspsim.run(guest, "none", arguments=arguments, settings=settings, allow_write=[folder])
        simulated = output.read_bytes()
        assert len(simulated) == len(native) == RECORD.size * len(trials) + 4
        wanted, found = (list(RECORD.iter_unpack(data[:-4])) for data in (native, simulated))
        wrong = [
            (str(trial), [p for p, a, b in zip(forms.PARTS, want, got, strict=True) if a != b])
            for trial, want, got in zip(trials, wanted, found, strict=True)
            # An invalid encoding with a bad operand may report either fault.
            if want != got and (want[0] & 0xFF, got[0] & 0xFF) != (signal.SIGILL, signal.SIGSEGV)
            # In quick code, a handler may not be shown flags that were about to be overwritten.
            if not ("untimed" in words and want[0] and want[:2] + want[3:] == got[:2] + got[3:])
        ]
        assert wrong[:20] == []
        assert simulated[-4:] == native[-4:], "a store went outside its operand"
        return [record[0] & 0xFF for record in wanted]

    return compare


def test_each_form_alone_and_in_runs(compare):
    random = Random(1)
    trials = [*forms.singles(random, 0.3), *forms.sequences(random, 1000)]
    names = {trial.name for trial in trials}
    assert names >= {"fprem", "fyl2x", "pcmpistri", "phaddw", "cmpxchg", "vfmadd231pd", "pdep"}
    assert len(names) > 850
    signals = compare(trials, random, "untimed")
    assert set(signals) == {0, signal.SIGILL, signal.SIGTRAP, signal.SIGFPE, signal.SIGSEGV}
    assert signals.count(0) > 0.6 * len(trials)

    # The same while the timing model is called, on either of the front end's paths.
    for shortcuts in (True, False):
        compare(random.sample(trials, 600), random, **{"sim.shortcuts": shortcuts})


def test_the_same_in_quick_code(compare):
    random = Random(3)
    trials = [
        *random.sample(list(forms.singles(random, 0.05)), 2000),
        *forms.sequences(random, 300),
    ]
    fixed = [replace(trial, options=trial.options | forms.READ_ONLY_CODE) for trial in trials]
    assert compare(fixed, random, "untimed", **QUICK).count(0) > 0.6 * len(trials)


def test_jumps_calls_and_flags(compare):
    stack = forms.DATA + 1024
    general = [stack if number == forms.RSP else number for number in range(16)]
    trials = [forms.Trial("", bytes.fromhex(code), general, stack, 0) for code in BY_HAND]
    assert set(compare(trials, Random(2))) == {0}
    fixed = [replace(trial, options=forms.READ_ONLY_CODE) for trial in trials]
    assert set(compare(fixed, Random(2), "untimed", **QUICK)) == {0, signal.SIGSEGV}
