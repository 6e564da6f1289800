#include "gem5/watchdog.h"

#include <utility>

#include "arch/x86/regs/float.hh"
#include "arch/x86/regs/int.hh"
#include "cpu/base.hh"
#include "cpu/thread_context.hh"
#include "gem5/machine.h"

namespace sspsim::gem5_host {
namespace {

namespace x86 = gem5::X86ISA;

uint64_t digestOf(const gem5::ThreadContext& thread) {
  uint64_t digest = mix(mix(thread.pcState().instAddr()) ^ thread.pcState().microPC());
  for (int i = 0; i < x86::int_reg::NumArchRegs; ++i) {
    digest = mix(digest ^ thread.getReg(x86::intRegClass[i]));
  }
  for (int i = 0; i < x86::float_reg::NumRegs; ++i) {
    digest = mix(digest ^ thread.getReg(x86::flatFloatRegClass[i]));
  }
  return digest;
}

}  // namespace

void Watchdog::stored(PacketPtr store) {
  Store now{store->getAddr(), 0, store->getSize()};
  Store& last = recent_[now.address / kWordBytes % recent_.size()];
  if (now.size <= kWordBytes) std::memcpy(&now.value, store->getConstPtr<uint8_t>(), now.size);
  const bool same = now.size <= kWordBytes && last.address == now.address &&
                    last.value == now.value && last.size == now.size;
  changes_ += same ? 0 : 1;
  last = now;
}

void Watchdog::look() {
  const bool hardwareMoved = std::exchange(lastSteps_, machine_.steps()) != machine_.steps();
  const bool changed = std::exchange(lastChanges_, changes_) != changes_ || hardwareMoved;
  threads_.resize(system_.threads.size());
  bool goesOn = changed, stuck = false;
  for (CoreId core = 0; core < threads_.size(); ++core) {
    gem5::ThreadContext& context = *system_.threads[static_cast<int>(core)];
    Thread& thread = threads_[core];
    const bool active = context.status() == gem5::ThreadContext::Active;
    // Micro-ops, since one repeated string instruction can take any time.
    const uint64_t operations = context.getCpuPtr()->totalOps();
    const bool wasActive = std::exchange(thread.active, active);
    const bool ran = std::exchange(thread.operations, operations) != operations || !wasActive;
    if (changed) thread.states.clear();
    thread.spins = false;
    if (!active) continue;
    if (!ran) {
      // Only a line's owner can keep a core waiting while the hardware has nothing to do.
      stuck |= !hardwareMoved && !machine_.hardware().waitsForOwner(core);
      continue;
    }
    // Back in a state that it has been in, with memory as it was, it will come back for ever.
    thread.spins = !thread.states.insert(digestOf(context)).second;
    goesOn |= !thread.spins;
  }
  if (stuck || !goesOn) report();
}

void Watchdog::report() const {
  std::string waits;
  for (CoreId core = 0; core < threads_.size(); ++core) {
    const gem5::ThreadContext& context = *system_.threads[static_cast<int>(core)];
    const std::string prefix = "; core " + std::to_string(core);
    const std::string line = machine_.hardware().describeWait(core);
    const std::string place = " at " + hex(context.pcState().instAddr());
    if (!line.empty()) {
      waits += prefix + " waits for " + line;
    } else if (context.status() == gem5::ThreadContext::Suspended) {
      waits += prefix + " waits in a system call";
    } else if (threads_[core].active) {
      waits += prefix + (threads_[core].spins ? " spins" : " is") + place;
    }
  }
  failRun("deadlock: the guest cannot go on" + waits);
}

}  // namespace sspsim::gem5_host
