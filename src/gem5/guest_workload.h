#pragma once

#include <functional>

#include "arch/x86/linux/se_workload.hh"
#include "gem5/input_watch.h"
#include "params/SspWorkload.hh"

namespace sspsim::gem5_host {

// Left to itself, gem5 ends a guest that calls abort() with status 0, and stops at the guest's exit
// before the hardware has finished.
class Workload : public gem5::X86ISA::EmuLinux {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // A system call that does more than yield the core.
    virtual void systemCall() = 0;
    virtual void threadStarts() = 0;
    virtual void threadExits(unsigned core) = 0;
    // It is for the listener to leave gem5's loop.
    virtual void guestExits(int status) = 0;
    virtual bool running() const = 0;
  };

  explicit Workload(const gem5::SspWorkloadParams& params)
      : EmuLinux(params), inputs_(params.inputs) {}

  void tell(Listener& listener) { listener_ = &listener; }
  void syscall(gem5::ThreadContext* thread) override;

 private:
  void clone(gem5::ThreadContext* parent);

  InputWatch inputs_;
  Listener* listener_ = nullptr;
};

}  // namespace sspsim::gem5_host
