"""The SimObjects of sspsim's gem5 host. configs/gem5/sspsim_gem5 wires them into a System."""

from m5.objects.ClockedObject import ClockedObject
from m5.objects.X86SeWorkload import X86EmuLinux
from m5.params import (
    Param,
    RequestPort,
    ResponsePort,
    VectorParam,
    VectorRequestPort,
    VectorResponsePort,
)
from m5.proxy import Parent
from m5.util.pybind import PyBindMethod


class SspWorkload(X86EmuLinux):
    """Linux emulation that reports an abort() or a thread with no core, and drains at exit."""

    type = "SspWorkload"
    cxx_header = "gem5/guest_workload.h"
    cxx_class = "sspsim::gem5_host::Workload"

    inputs = Param.Int(-1, "A socket that hears of each file, and of stdin, before the guest reads")

    @classmethod
    def _is_compatible_with(cls, obj):
        # SEWorkload.init_compatible() must still find exactly one class.
        return False


class SspController(ClockedObject):
    """The memory controller's side of a design, and the owner of the hardware's state."""

    type = "SspController"
    cxx_header = "gem5/persistence_controller.h"
    cxx_class = "sspsim::gem5_host::Controller"
    cxx_exports = [
        PyBindMethod("ended"),
        PyBindMethod("exitStatus"),
        PyBindMethod("finish"),
        PyBindMethod("formatting"),
        PyBindMethod("keysRead"),
        PyBindMethod("powered"),
        PyBindMethod("progress"),
        PyBindMethod("sources"),
    ]

    link_in = ResponsePort("Messages from the cores")
    system_side = RequestPort("To the point-of-coherency crossbar: DRAM accesses and recalls")

    system = Param.System(Parent.any, "The system that this belongs to")
    process = Param.Process("The guest, which gets the heap and the doorbell page")
    cpus = VectorParam.BaseCPU("The timed CPUs, whose instructions are counted")
    setup_cpus = VectorParam.BaseCPU([], "Atomic CPUs, which the script switches to for set-up")
    design = Param.String("ssp", "A name from `sspsim list designs`")
    settings = VectorParam.String([], "KEY=INTEGER, in base units; see `sspsim list params`")
    heap_base = Param.Addr(1 << 40, "Where the heap and the doorbell lie in physical memory")
    wake_latency = Param.Cycles(20, "An acknowledgement from the controller to a core")
    recall_latency = Param.Cycles(37, "A write-back of a line that the asker does not have dirty")
    watchdog = Param.Latency("100us", "A run in which nothing moves for this long has hung")
    max_instructions = Param.UInt64(0, "A guest that runs more has hung; 0 for no limit")
    image = Param.String("", "A heap image: loaded and recovered if it exists, saved at the end")
    save_image = Param.Bool(True, "Without it the image is only read")
    save_as = Param.String("", "Write the image here, for a caller that locks and replaces it")
    crash_at = Param.UInt64(0, "Cut the power at this NVRAM write; 0 for never")
    seed = Param.UInt64(1, "Chooses which of the writes in flight survive the cut")


class SspCoreUnit(ClockedObject):
    """One core's wide TLB, write-set admission and doorbell, between the CPU and its L1D."""

    type = "SspCoreUnit"
    cxx_header = "gem5/core_unit.h"
    cxx_class = "sspsim::gem5_host::CoreUnit"

    cpu_side = ResponsePort("From the CPU's data port")
    mem_side = RequestPort("To the L1D")
    walk_side = RequestPort("Where page walks read; without it they read through the L1D")
    link_out = RequestPort("Messages to the other cores and the controller")
    link_in = ResponsePort("Messages from the other cores")

    controller = Param.SspController("The controller that this core belongs to")
    core = Param.Unsigned("This core's number")
    walk_latency = Param.Cycles(10, "A page walk's upper levels; the last is then read")
    walkers = Param.Unsigned(2, "Page walks in progress at once")


class SspLink(ClockedObject):
    """Carries flip-current-bit broadcasts, and messages to the controller."""

    type = "SspLink"
    cxx_header = "gem5/message_link.h"
    cxx_class = "sspsim::gem5_host::Link"

    from_cores = VectorResponsePort("From each core unit, in order")
    to_cores = VectorRequestPort("To each core unit, in the same order")
    to_controller = RequestPort("To the controller")

    broadcast_latency = Param.Cycles(20, "A coherence message, one way")
    controller_latency = Param.Cycles(37, "A message that follows the write-backs' path")


class SspGate(ClockedObject):
    """The edge of the persistence domain: steers heap fills and write-backs, and times writes."""

    type = "SspGate"
    cxx_header = "gem5/nvram_gate.h"
    cxx_class = "sspsim::gem5_host::NvramGate"

    cpu_side = ResponsePort("From the point-of-coherency crossbar")
    mem_side = RequestPort("To NVRAM, which starts at address 0 and only keeps time")

    controller = Param.SspController("The controller that this belongs to")
    write_buffers = Param.Unsigned(32, "Writes that may wait for NVRAM before write-backs stall")
    write_tail = Param.Latency(
        "0ns", "From NVRAM's answer to a write until the array has it, if it answers early"
    )
