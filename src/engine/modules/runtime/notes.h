#pragma once

#include <common/host_abi.h>

#include <string>
#include <vector>

#include "engine/base/addresses.h"
#include "persist/flat_map.h"
#include "persist/parameters.h"
#include "persist/stats.h"

namespace sspsim::engine {

class Causes;
class Process;
class Thread;
enum class Keeps : uint8_t;

// What a recovery took.
struct Cost {
  Cycle cycles = 0;
  uint64_t writes = 0;
};

// Crash search's part in a run of a software design.
class Witness {
 public:
  virtual ~Witness() = default;
  virtual host_role role() const = 0;
  virtual void noted(Thread& /*thread*/, host_note /*note*/) {}
  // A hardware transaction begins; and it has aborted, so that what was asked since is void.
  virtual void speculating(Thread& /*thread*/) {}
  virtual void rolledBack(Thread& /*thread*/) {}
  // The questions from HOST_TELL_ROOT on.
  virtual void asked(Thread& thread, host_request& request) = 0;
};

// The engine's side of runtimes/common/host.h.
class Notes {
 public:
  Notes(Process& process, Settings settings, Stats& stats);

  static bool isNote(GuestAddr address) {
    return raw(address) >= kDoorbellBase + uint64_t{kWordBytes} * HOST_NOTE_FIRST;
  }
  // `time` is when the instructions before the store retired.
  void hear(Thread& thread, GuestAddr address, unsigned size, uint64_t value, Cycle time);
  // The same, for a note that the kernel makes.
  void take(Thread& thread, uint64_t note, uint64_t value, Cycle time);
  // Notes made inside a hardware transaction count only when it commits.
  void speculate(Thread& thread);
  void resolve(Thread& thread, bool committed);
  // The stats have been reset: peaks and last values start from the latest report.
  void carryOver();

  void plant(std::string fault) { fault_ = std::move(fault); }
  const std::string& planted() const { return fault_; }
  void observe(Witness* witness) { witness_ = witness; }
  // What the latest rt_open took, if it was timed.
  Cost opening() const { return opening_; }
  // NVRAM writes so far.
  uint64_t writes() const;

 private:
  struct Reported {
    const Stat* stat;
    Keeps keeps;
    uint64_t latest;
  };
  struct Transaction {
    Cycle begun = kNever, committing = kNever;
  };
  struct Held {
    uint64_t note, value;
    Cycle time;
  };

  void answer(Thread& thread, host_request& request);
  uint64_t parameter(const std::string& name) const;
  uint64_t noteOfStat(const std::string& name);
  void attribute(uint64_t start, uint64_t bytes, uint64_t cause, bool once);
  void count(Reported& reported, uint64_t value);
  void finish(Thread& thread, bool committed, Cycle time);

  Process& process_;
  const Settings settings_;
  Stats& stats_;
  Causes* const causes_;
  std::string fault_;
  Witness* witness_ = nullptr;
  std::vector<Reported> reported_;
  FlatMap<uint64_t, Transaction> transactions_;  // By thread.
  FlatMap<uint64_t, std::vector<Held>> held_;    // By thread.
  Cost opening_, openingSince_;
};

}  // namespace sspsim::engine
