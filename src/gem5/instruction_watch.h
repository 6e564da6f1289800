#pragma once

#include <array>
#include <memory>

#include "gem5/queued_ports.h"

namespace gem5 {
class BaseCPU;
class BaseSimpleCPU;
class ProbeListener;
class StaticInst;
}  // namespace gem5

namespace sspsim::gem5_host {

// What a CPU does that its packets do not show. It also ends the run at an instruction that gem5
// skips with a mere warning.
class InstructionWatch {
 public:
  // Make it once the CPU has its probe points. `fenced` runs as a fence or a locked instruction
  // retires: after every older store has been answered, and before a younger one is sent.
  InstructionWatch(gem5::BaseCPU& cpu, Done fenced);

  // Whether the store that the CPU is sending now is non-temporal.
  bool streams(PacketPtr store) const;

 private:
  void retired(const gem5::StaticInst& instruction);

  const gem5::BaseSimpleCPU* const simple_;  // Null for O3.
  const Done fenced_;
  // Those that were checked last. gem5 keeps each instruction that it has decoded.
  std::array<const gem5::StaticInst*, 4096> checked_{};
  std::shared_ptr<gem5::ProbeListener> listener_;
};

}  // namespace sspsim::gem5_host
