"""Adds the persistence hardware and NVRAM to a System, or to a board of the standard library."""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
from collections.abc import Mapping
from typing import Any

import m5.util
from m5 import objects
from m5.proxy import isproxy

from . import memories, simulation
from .settings import Machine, Unusable, build_problem, build_warnings, resolve

# For a crossbar's limits, which only trip sanity checks. A commit may clean whole pages at once.
MOST_PACKETS = 1 << 24

_RUBY = "Ruby cannot clean a cache line, as every design must: use a classic cache hierarchy"
_CHECKPOINT = "a gem5 checkpoint cannot hold the persistence hardware: save a heap image instead"
_FULL_SYSTEM = "a full-system run is not supported: use syscall emulation, as with SimpleBoard"


def attach(
    system: Any,
    design: str = "ssp",
    settings: Mapping[str, object] | None = None,
    *,
    machine: Machine | None = None,
    image: str | os.PathLike[str] = "",
    crash_at: int = 0,
    save_image: bool = True,
) -> Any:
    """Call it on a board before the Simulator runs, or on a wired System before m5.instantiate().

    Either needs x86 syscall emulation and classic caches, and keeps its own CPUs, caches and DRAM.
    It gains `ssp` (the controller, which is returned), `nvram` and each CPU's `ssp`.

    `settings` are those of `sspsim --set`; `machine`, from `resolve`, replaces them.
    """
    problem = build_problem()
    if problem:
        raise Unusable(problem)
    for warning in build_warnings():
        m5.util.warn(warning)
    chosen = machine or resolve(None, settings)
    for library in chosen["plugins"]:
        ctypes.CDLL(library)  # its designs declare themselves as it loads

    system.ssp = controller = objects.SspController(
        design=design,
        image=os.fspath(image),
        crash_at=crash_at,
        save_image=save_image,
        **chosen["controller"],
    )
    # gem5 would first wait for ever for an O3 that has no thread to drain.
    m5.checkpoint = lambda *_: simulation.fail(_CHECKPOINT)
    if image and save_image:
        atexit.register(_say_if_unsaved, controller)
    if not hasattr(system, "_pre_instantiate"):
        _wire(system, chosen)
        return controller

    # A board has no wires until the Simulator calls this.
    connect = system._pre_instantiate

    def connect_and_wire(*arguments: Any, **options: Any) -> Any:
        caches = system.get_cache_hierarchy()
        if caches is not None and caches.is_ruby():
            raise Unusable(_RUBY)
        if system.is_fullsystem():
            raise Unusable(_FULL_SYSTEM)
        root = connect(*arguments, **options)
        _wire(system, chosen)
        return root

    system._pre_instantiate = connect_and_wire
    return controller


def _wire(system: Any, machine: Machine) -> None:
    cpus = _timed_cpus(system)
    crossbars = [part for part in system.descendants() if isinstance(part, objects.CoherentXBar)]
    buses = [bus for bus in crossbars if bus.point_of_coherency]
    if len(buses) != 1:
        raise Unusable("the System needs one SystemXBar below its caches")
    for crossbar in crossbars:
        crossbar.max_routing_table_size = crossbar.max_outstanding_snoops = MOST_PACKETS

    system.workload = objects.SspWorkload()
    system.mmap_using_noreserve = True
    controller = system.ssp
    values = {**machine["settings"], "cpu.cores": len(cpus)}
    controller.settings = [f"{key}={value}" for key, value in values.items()]
    controller.process = cpus[0].workload[0]
    controller.cpus = cpus
    if not isproxy(cpus[0].clk_domain):
        controller.clk_domain = cpus[0].clk_domain  # cycles are the cores'
    controller.system_side = buses[0].cpu_side_ports

    system.nvram = memories.make(machine, "nvram")
    controller.gate = objects.SspGate(
        controller=controller, write_tail=memories.write_tail(machine), **machine["gate"]
    )
    controller.gate.cpu_side = buses[0].mem_side_ports
    controller.gate.mem_side = system.nvram.port

    controller.link = objects.SspLink(**machine["link"])
    controller.link.to_controller = controller.link_in
    for number, cpu in enumerate(cpus):
        cpu.ssp = objects.SspCoreUnit(controller=controller, core=number, **machine["core_unit"])
        cpu.dcache_port.splice(cpu.ssp.cpu_side, cpu.ssp.mem_side)
        cpu.ssp.link_out = controller.link.from_cores
        cpu.ssp.link_in = controller.link.to_cores


def _timed_cpus(system: Any) -> list[Any]:
    """Raises Unusable, with the cause, for a System that the hardware cannot join."""
    parts = list(system.descendants())
    if any(isinstance(part, getattr(objects, "RubySystem", ())) for part in parts):
        raise Unusable(_RUBY)
    if isinstance(system.workload, objects.KernelWorkload):
        raise Unusable(_FULL_SYSTEM)
    cpus = [
        part
        for part in parts
        if isinstance(part, objects.BaseCPU)
        and not (part.switched_out and isinstance(part, objects.X86AtomicSimpleCPU))
    ]
    if any(cpu.switched_out for cpu in cpus):
        raise Unusable("the hardware cannot follow a switch of CPUs: use one kind, O3 or Timing")
    kinds = (objects.X86O3CPU, objects.X86TimingSimpleCPU)
    others = sorted({type(cpu).__name__ for cpu in cpus if not isinstance(cpu, kinds)})
    if others or not cpus:
        raise Unusable(f"the CPUs must be x86's O3 or Timing, not {' or '.join(others) or 'none'}")
    if any(cpu.dcache_port.peer is None or not cpu.workload for cpu in cpus):
        raise Unusable("give each CPU its workload and its L1D before calling attach()")
    if any(not isinstance(cpu.dcache_port.peer.simobj, objects.Cache) for cpu in cpus):
        raise Unusable("each CPU's dcache_port must lead straight to a classic Cache")
    if len({id(process) for cpu in cpus for process in cpu.workload}) != 1:
        raise Unusable("the heap belongs to one process: give every CPU the same one")
    return cpus


def _say_if_unsaved(controller: Any) -> None:
    if m5.curTick() > 0 and not controller.ended():
        print(
            f"sspsim: {controller.image} was not written, as the script stopped before the guest "
            "did: call sspsim_gem5.finish() to end the run there",
            file=sys.stderr,
        )
