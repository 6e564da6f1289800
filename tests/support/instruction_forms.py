"""Makes trials for tests/guests/instruction_trials.c from every opcode of x86-64-v3.

It knows how instructions are encoded, and nothing of what they do or of how the engine runs them.
"""

import functools
import itertools
import re
import struct
from dataclasses import dataclass
from random import Random

import capstone

PAGE, DATA, CODE = 4096, 0x10000000, 0x10100000
HOLE, READ_ONLY = DATA + 2 * PAGE, DATA + 3 * PAGE
RAX, RCX, RBX, RSP, RBP, RSI, RDI = 0, 1, 3, 4, 5, 6, 7
SMALL_NUMBERS, READ_ONLY_CODE, KEEPS_MEMORY_AT_FAULT = 1, 2, 4
PARTS = ("signal", "general registers", "flags", "x87", "MXCSR", "vectors", "memory")

# Beyond x86-64-v3 or user mode; or it asks about the machine, or goes where a random value says.
_LEFT_OUT = re.compile(
    r"""(in|out|ins[bwd]|outs[bwd]|hlt|cl(i|ts|ac|gi|zero|demote)|st(i|ac|gi|r)|int|int1|iret.*|sys.*
    |l(ar|sl|[gil]dt|tr|msw|[fgs]s|call|jmp)|s([gil]dt|msw|kinit|wapgs)|ver[rw]|inv.*|wb.*|rsm
    |(rd|wr).*|cpuid|getsec|encl.|pconfig|u?monitorx?|u?mwaitx?|tpause|ptwrite|movdir.*|bnd.*
    |x(abort|begin|end|test|[gs]etbv|saves.*|savec.*|saveopt.*|rstors.*|store|crypt.*|sha.*)|montmul
    |.*ssp[dq]?|.*ssbsy|vm(call|func|launch|resume|xo.*|run|mcall|load|save|read|write|ptr.*|clear)
    |k.*|sha.*|v?gf2p8.*|femms|pf.*|pi2f.|pavgusb|pswapd|pmulhrw|extrq|insertq|movnts[sd]|vpermil2.*
    |vfn?m(add|sub|addsub|subadd)[ps][sd]|ret.*|call|popfq?|clwb|clflushopt)$""",
    re.VERBOSE,
)
_OTHER_REGISTERS = re.compile(r"\b([cd]r\d+|k\d|bnd\d)\b|^[c-gs]s,|^[fg]s$")
_BRANCH = re.compile(r"j.*|loop.*")
# They reach memory through a register that they do not name as an operand's base.
_IMPLICIT = re.compile(
    r"push.*|pop|leave|enter|xlatb|v?maskmov(q|dqu)|(mov|cmp|sto|lod|sca)s[bwdq]"
)
# Processors differ in what these have done by the time of a fault.
_PIECEMEAL = re.compile(r"v?p?maskmov.*|vp?gather.*|f.*|xsave.*|xrstor.*|enter")
_HAS_EXTENSION = {
    0: {
        *range(0x80, 0x84),
        0x8F,
        0xC0,
        0xC1,
        0xC6,
        0xC7,
        *range(0xD0, 0xE0),
        0xF6,
        0xF7,
        0xFE,
        0xFF,
    },
    1: {0x0D, 0x18, 0x71, 0x72, 0x73, 0xAE, 0xBA, 0xC7},
    2: {0xF3},
    3: set(),
}
_NO_OPCODES = {0x0F, 0x26, 0x2E, 0x36, 0x3E, *range(0x40, 0x50), *range(0x62, 0x68), 0xC4, 0xC5}
_NO_OPCODES = _NO_OPCODES - {0x63} | {0xF0, 0xF2, 0xF3}
_DISASSEMBLER = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)


@dataclass(frozen=True)
class Opcode:
    vex: bool
    table: int
    byte: int
    prefix: int  # none, 66, F3 or F2, as VEX numbers them
    wide: int
    long: int
    middle: int | None  # the field of ModRM that extends some opcodes
    last: int | None  # likewise, for the x87's that have no operand
    in_memory: bool


@dataclass
class Trial:
    name: str
    code: bytes
    general: list[int]
    address: int
    options: int

    def packed(self, seed):
        reach = 960 if re.match("fx|x[sr]|fnsave|frstor", self.name) else 160
        start = min(max(self.address // 8 * 8 - 128, DATA), HOLE)
        window = start, min(128 + reach, HOLE - start), self.options
        return struct.pack("<18Q3H106s", *self.general, seed, *window, len(self.code), self.code)

    def __str__(self):
        lines = (
            f"{name} {rest}" for _, _, name, rest in _DISASSEMBLER.disasm_lite(self.code, CODE)
        )
        return f"{'; '.join(lines)} ({self.code.hex()}) at {self.address:#x}"


def _value(random):
    bits = random.choice((2, 6, 8, 16, 31, 32, 64, 64))
    return random.choice((1, 1, -1)) * random.getrandbits(bits) % 2**64


def _address(random, general, address, vector_index, by_registers):
    """ModRM's mode and last field, what follows it, and REX's X and B. None for RIP's distance."""
    base, index, scale = random.randrange(16), random.randrange(16), random.randrange(4)
    if not by_registers or (not vector_index and random.random() < 0.1):
        return random.choice([(0, 5, None, 0), (0, 4, b"\x25" + struct.pack("<i", address), 0)])
    mode = random.choice((1, 2) if base % 8 == RBP else (0, 1, 2))
    distance = (0, random.randrange(-128, 128), random.randrange(-(2**20), 2**20))[mode]
    after = struct.pack("<i", distance)[: (0, 1, 4)[mode]]
    if not vector_index and base % 8 != RSP and random.random() < 0.5:
        general[base] = address - distance
        return mode, base % 8, after, base >> 3
    if index == base and not vector_index:
        index = RSP
    if index != RSP and not vector_index:
        general[index] = random.randrange(-50, 50) % 2**64
        distance += general[index] << scale
    general[base] = (address - distance) % 2**64
    sib = bytes([scale << 6 | index % 8 << 3 | base % 8])
    return mode, 4, sib + after, index >> 3 << 1 | base >> 3


def encode(opcode, random, address, by_registers=True, at=CODE):
    """A trial with random registers and immediates, or None if Capstone finds it invalid."""
    general = [_value(random) for _ in range(16)]
    # RSP and its namesakes AH and XMM4 are the hardest cases, so they come up often.
    pick = lambda: random.choice((RSP, random.randrange(8), random.randrange(16)))  # noqa: E731
    middle, last = (pick() if fixed is None else fixed for fixed in (opcode.middle, opcode.last))
    mode, after, extensions = 3, b"", last >> 3
    gathers = opcode.vex and opcode.table == 2 and opcode.byte >> 2 == 0x24
    if opcode.in_memory:
        mode, last, after, extensions = _address(random, general, address, gathers, by_registers)
    extensions |= middle >> 3 << 2
    operands = bytes([mode << 6 | middle % 8 << 3 | last % 8]) + (
        bytes(4) if after is None else after
    )
    if (opcode.table, opcode.byte >> 2) == (0, 0xA0 >> 2):
        operands = struct.pack("<q", address)
    lead = random.choice([b""] * 8 + [b"\x3e", b"\x65", b"\x67" * opcode.in_memory])
    lead += b"\x66" * (opcode.prefix > 1 and not opcode.vex and random.random() < 0.1)
    if opcode.vex:
        first = bytes([0xC4, (extensions ^ 7) << 5 | opcode.table])
        rest = opcode.wide << 7 | opcode.long << 2 | opcode.prefix
        starts = [first + bytes([rest | (third ^ 15) << 3]) for third in (pick(), 0)]
        if first[1] & 0x7F == 0x61 and not opcode.wide:
            starts = [bytes([0xC5, start[1] & 0x80 | start[2]]) for start in starts]
    else:
        rex = bytes([0x40 | opcode.wide << 3 | extensions])
        start = (b"", b"\x66", b"\xf3", b"\xf2")[opcode.prefix]
        start += rex if rex != b"\x40" or random.random() < 0.3 else b""
        start += (b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a")[opcode.table]
        starts = [b"\xf0" + start] * (opcode.in_memory and random.random() < 0.1) + [start]
    immediate = struct.pack("<Q", _value(random))
    for start in starts:
        head = lead + start + bytes([opcode.byte])
        for _, size, mnemonic, words in _DISASSEMBLER.disasm_lite(
            head + operands + immediate, at, 1
        ):
            code = bytearray((head + operands + immediate)[:size])
            if after is None and "ip" in words:
                struct.pack_into("<i", code, len(head) + 1, address - at - size)
            trial = Trial(mnemonic.split()[-1], bytes(code), general, address, 0)
            return _finished(trial, opcode, words, len(head), random)
    return None


def _has_stray_prefix(name, opcode, short):
    """One that the manuals reserve, and the engine refuses."""
    if name.endswith("fence") or opcode.prefix < 2:
        return name.endswith("fence") and opcode.prefix != 0
    counts = name in ("popcnt", "lzcnt", "tzcnt", "crc32")
    return name.startswith(("loop", "clflush")) or (short and opcode.table != 0 and not counts)


def _finished(trial, opcode, words, head, random):
    """Gives it the registers that it needs in order to do more than fault."""
    name, general = trial.name, trial.general
    if _LEFT_OUT.match(name) or _OTHER_REGISTERS.search(words):
        return None
    if name.startswith(("vaes", "vpclmul")) and opcode.long:
        return None
    implicit = _IMPLICIT.fullmatch(name) and not (name[-2:] == "sd" and "xmm" in words)
    narrow, short = (prefix in trial.code[: head - 1] for prefix in b"\x67\x66")
    if _has_stray_prefix(name, opcode, short):
        return None
    if _BRANCH.fullmatch(name):
        if short or not words.startswith("0x"):
            return None
        step = b"\x4d\x8d\x7f\x01"  # lea r15, [r15 + 1]
        distance = len(step).to_bytes(len(trial.code) - head, "little")
        trial.code = trial.code[:head] + distance + step
        general[RCX] = random.choice((0, 1, 2, 2**32, 2**32 + 1))
    elif implicit:
        if narrow or (short and (name in ("leave", "enter") or words == "sp")):
            return None
        if name == "enter":
            trial.code = trial.code[:-3] + struct.pack("<HB", random.choice((0, 24, 40000)), 0)
        if "[" in words and name in ("push", "pop"):
            general[RSP] = general[RSP] if "sp" in words else DATA + PAGE + 3
            trial.address = trial.address if "sp" in words else DATA + PAGE
        else:
            for register in (RBX, RSP, RBP, RSI, RDI):
                general[register] = trial.address - random.choice((0, 0, 0, 1, 16))
            general[RCX] = random.choice((0, 1, 2, 7))
    elif name.startswith("bt") and "[" in words:
        general[:] = [random.randrange(-700, 700) % 2**64 if v >> 29 else v for v in general]
    elif name.startswith(("xsave", "xrstor")):
        if "ax" in words or "dx" in words:
            return None
        general[RAX], general[2] = random.randrange(8), 0
    small = "gather" in name or random.random() < 0.2
    trial.options = SMALL_NUMBERS * small | KEEPS_MEMORY_AT_FAULT * (not _PIECEMEAL.fullmatch(name))
    return trial


def _candidates():
    for vex, table, byte, prefix, wide in itertools.product(
        (False, True), range(4), range(256), range(4), (0, 1)
    ):
        if table == 0 and (vex or byte in _NO_OPCODES):
            continue
        if table == 1 and byte in (0x0F, *range(0x38, 0x40)):
            continue
        middles = range(8) if byte in _HAS_EXTENSION[table] else [None]
        for long, middle in itertools.product(range(1 + vex), middles):
            yield Opcode(vex, table, byte, prefix, wide, long, middle, None, True)
            x87 = table == 0 and byte >> 3 == 0xD8 >> 3
            for last in range(8) if x87 else [None]:
                if not x87 or not (prefix or wide):
                    yield Opcode(vex, table, byte, prefix, wide, long, middle, last, False)


@functools.cache
def opcodes():
    """Each that makes a trial, and that trial's mnemonic."""
    source = Random(0)
    tried = (
        (each, encode(each, source, DATA) or encode(each, source, DATA)) for each in _candidates()
    )
    return {opcode: trial.name for opcode, trial in tried if trial}


def places(name, random):
    """Where an operand goes: at each distance from a hole, across pages, and in a read-only one."""
    if re.fullmatch("v?maskmov(q|dqu)", name):
        return [DATA + PAGE - 5, DATA + 64]  # their unselected bytes may fault, or not
    sizes = [10, 14, 28, 94, 108, 512, 576, 832] if re.match("f|x[sr]", name) else []
    near = [HOLE - size for size in (1, 2, 4, 8, 16, 32, *sizes)]
    return [*near, READ_ONLY + 64, DATA + PAGE - random.randrange(1, 16), DATA + 1024]


def singles(random, share=1.0):
    for opcode, name in opcodes().items():
        spots = (
            places(name, random) if opcode.in_memory or _IMPLICIT.fullmatch(name) else [DATA] * 3
        )
        for address in spots:
            if random.random() < share and (trial := encode(opcode, random, address)):
                yield trial


def sequences(random, count):
    """Runs of instructions in one block, which hand registers and flags to each other."""
    unsuited = re.compile(f"{_IMPLICIT.pattern}|{_BRANCH.pattern}|bt.?|ud.|int3|x[sr].*|.*gather.*")
    unsuited = re.compile(f"{unsuited.pattern}|f(x[sr]|nsave|nstenv|lde|ldc|rstor).*|v?ldmxcsr")
    pool = [opcode for opcode, name in opcodes().items() if not unsuited.fullmatch(name)]
    plain = [opcode for opcode in pool if opcode.table == 0]
    for _ in range(count):
        code = b""
        while len(code) < 80:
            opcode = random.choice(random.choice((pool, plain)))
            part = encode(
                opcode, random, DATA + 1024 + 32 * random.randrange(3), False, CODE + len(code)
            )
            code += part.code if part and not unsuited.fullmatch(part.name) else b""
        yield Trial("", code, [_value(random) for _ in range(16)], DATA + 1024, READ_ONLY_CODE)
