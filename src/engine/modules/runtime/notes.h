#pragma once

#include <common/host_abi.h>

#include <optional>
#include <string>
#include <vector>

#include "engine/machine/plain_memory.h"
#include "engine/modules/runtime/reported_stats.h"
#include "engine/os/module.h"

namespace sspsim::engine {

// Is told what a software design's runtime does, and answers its questions. Crash search is one.
class RuntimeObserver {
 public:
  virtual ~RuntimeObserver() = default;
  virtual host_role role() = 0;
  virtual void noted(Thread& /*thread*/, host_note /*note*/) {}
  // A hardware transaction begins; and it has aborted, so that what was asked since is void.
  virtual void speculating(Thread& /*thread*/) {}
  virtual void rolledBack(Thread& /*thread*/) {}
  // The questions from HOST_TELL_ROOT on.
  virtual void asked(Thread& thread, host_request& request) = 0;
};

// The engine's side of runtimes/common/host.h. A note is a store to the upper part of the doorbell
// page, by which a runtime marks its transactions, reports its stats and asks for its parameters.
class Notes : public KernelModule {
 public:
  explicit Notes(Services& services);

  // Empty unless the store is a note that exists.
  std::optional<uint64_t> noteAt(GuestAddr address, unsigned size) const;
  // `time` is when the instructions before the store retired.
  void apply(Thread& thread, uint64_t note, uint64_t value, Cycle time);

  // Notes made inside a hardware transaction count only when it commits.
  void beginSpeculation(Thread& thread);
  void applySpeculatively(Thread& thread, uint64_t note, uint64_t value, Cycle time);
  void endSpeculation(Thread& thread, bool committed);

  void regionOpened() override { reported_.restoreLevels(); }

  void plantFault(std::string fault) { fault_ = std::move(fault); }
  const std::string& plantedFault() const { return fault_; }
  void observe(RuntimeObserver* observer) { observer_ = observer; }
  // What the latest rt_open took, if it was timed.
  RecoveryCost openCost() const { return openCost_; }
  uint64_t nvramWrites() const { return totalWrites(stats_); }

 private:
  struct Transaction {
    Cycle begun = kNever, committing = kNever;
  };
  struct Deferred {
    uint64_t note, value;
    Cycle time;
  };

  void serve(Thread& thread, uint64_t request);
  void answer(Thread& thread, host_request& request);
  uint64_t parameter(const std::string& name) const;
  void setCause(uint64_t start, uint64_t bytes, uint64_t cause, bool once);
  void endTransaction(Thread& thread, bool committed, Cycle time);

  const Settings& settings_;
  Stats& stats_;
  const GuestClock& clock_;
  const AddressSpace& space_;
  Machine& machine_;
  WriteCauses* const causes_;
  ReportedStats reported_;
  std::string fault_;
  RuntimeObserver* observer_ = nullptr;
  FlatMap<uint64_t, Transaction> transactions_;        // By thread.
  FlatMap<uint64_t, std::vector<Deferred>> deferred_;  // By thread.
  RecoveryCost openCost_, beforeOpen_;
};

}  // namespace sspsim::engine
