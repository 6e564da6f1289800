"""What SConstruct needs in order to build the emulator behind executor.h into the engine."""

import importlib.metadata
from pathlib import Path

_UNICORN = Path(str(importlib.metadata.distribution("unicorn").locate_file("unicorn")))

# Unicorn's own functions that `ld --wrap` sends to ours, by the file in unicorn/ that says why.
_ACCESSES = ["ret_ldub", "le_lduw", "le_ldul", "le_ldq", "ret_stb", "le_stw", "le_stl", "le_stq"]
_WRAPPED = {
    "binding.h": [f"helper_{access}_mmu_x86_64" for access in _ACCESSES],
    "cpu.cc": ["qemu_init_vcpu_x86_64", "gettimeofday"],
    "lazy_flags.h": ["restore_state_to_opc_x86_64"],
}

HEADERS = _UNICORN / "include"
LIBRARY = _UNICORN / "lib/libunicorn.a"
LINK_FLAGS = [f"-Wl,--wrap={name}" for names in _WRAPPED.values() for name in names]
