"""The machine of an sspsim config, from stock gem5 cores, caches and crossbars."""

from __future__ import annotations

from typing import Any

from m5 import objects

from . import memories, versions
from .attach import MOST_PACKETS, attach
from .settings import Machine


def build(machine: Machine, process: Any) -> Any:
    """A System without the persistence hardware."""
    system = objects.System(
        mem_mode="timing",
        mem_ranges=[objects.AddrRange(0, size=machine["dram"]["size"])],
        mmap_using_noreserve=True,
    )
    system.voltage_domain = objects.VoltageDomain()
    system.clk_domain = objects.SrcClockDomain(
        clock=machine["clock"], voltage_domain=system.voltage_domain
    )
    system.workload = objects.X86EmuLinux()
    system.m5ops_base = max(0xFFFF0000, machine["dram"]["size"])  # as the standard library has it

    system.membus = _crossbar(point_of_coherency=True, point_of_unification=True)
    system.system_port = system.membus.cpu_side_ports
    system.dram = memories.make(machine, "dram")
    system.dram.port = system.membus.mem_side_ports
    system.l3 = objects.Cache(**machine["caches"]["l3"])
    system.l3.mem_side = system.membus.cpu_side_ports
    system.l3bus = _crossbar(snoop_response_latency=machine["snoop_latency"])
    system.l3bus.mem_side_ports = system.l3.cpu_side

    system.cpu = [_cpu(machine, number) for number in range(machine["cores"])]
    for cpu in system.cpu:
        cpu.workload = process  # on every core, since a new thread takes an idle one
        cpu.createThreads()
        _add_private_caches(machine, system, cpu)
    return system


def add_design(system: Any, machine: Machine, design: str, **image: Any) -> None:
    """attach(), with page walks through L2 and atomic CPUs for untimed set-up."""
    controller = attach(system, design, machine=machine, **image)
    system.exit_on_work_items = True
    for cpu in system.cpu:
        cpu.ssp.walk_side = cpu.l2bus.cpu_side_ports
    system.setup_cpu = [
        objects.X86AtomicSimpleCPU(
            cpu_id=cpu.cpu_id, switched_out=True, workload=cpu.workload, isa=cpu.isa
        )
        for cpu in system.cpu
    ]
    for cpu in system.setup_cpu:
        cpu.createThreads()
    controller.setup_cpus = system.setup_cpu


def _crossbar(**options: Any) -> Any:
    """A cache level's latency is all that it adds, so the wires between levels add none."""
    options.setdefault("snoop_response_latency", 1)
    return objects.CoherentXBar(
        width=64,
        frontend_latency=0,
        forward_latency=0,
        response_latency=0,
        # The capacity only trips a sanity check.
        snoop_filter=objects.SnoopFilter(lookup_latency=0, max_capacity="64GiB"),
        max_routing_table_size=MOST_PACKETS,
        max_outstanding_snoops=MOST_PACKETS,
        **options,
    )


def _cpu(machine: Machine, number: int) -> Any:
    if machine["cpu"] == "timing":
        return objects.X86TimingSimpleCPU(cpu_id=number)
    ports = machine["ports"]
    units = [
        objects.IntALU(count=ports["integer"]),
        objects.X86IntMultDiv(),
        objects.FP_ALU(count=ports["vector"]),
        objects.FP_MultDiv(count=ports["vector"]),
        objects.SIMD_Unit(count=ports["vector"]),
        objects.ReadPort(count=ports["load"]),
        objects.WritePort(count=ports["store"]),
    ]
    return versions.o3(
        units, machine["issue_queue"], machine["predictor_entries"], cpu_id=number, **machine["o3"]
    )


def _add_private_caches(machine: Machine, system: Any, cpu: Any) -> None:
    cpu.l1i = objects.Cache(is_read_only=True, **machine["caches"]["l1i"])
    cpu.l1d = objects.Cache(**machine["caches"]["l1d"])
    cpu.l2 = objects.Cache(**machine["caches"]["l2"])
    cpu.l2bus = _crossbar()
    cpu.icache_port = cpu.l1i.cpu_side
    cpu.dcache_port = cpu.l1d.cpu_side
    cpu.l1i.mem_side = cpu.l2bus.cpu_side_ports
    cpu.l1d.mem_side = cpu.l2bus.cpu_side_ports
    cpu.l2bus.mem_side_ports = cpu.l2.cpu_side
    cpu.l2.mem_side = system.l3bus.cpu_side_ports

    # Syscall emulation uses neither the walkers nor interrupts, but x86 wants both wired.
    cpu.mmu.connectWalkerPorts(cpu.l2bus.cpu_side_ports, cpu.l2bus.cpu_side_ports)
    cpu.createInterruptController()
    cpu.interrupts[0].pio = system.membus.mem_side_ports
    cpu.interrupts[0].int_responder = system.membus.mem_side_ports
    cpu.interrupts[0].int_requestor = system.membus.cpu_side_ports
