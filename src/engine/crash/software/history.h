// One run of a software design, as crash search records it.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "engine/crash/software/contents.h"
#include "engine/crash/software/object_model.h"

namespace sspsim::engine {

// What recovery must show: the acknowledged transactions, and all or none of each that is in doubt.
struct ExpectedState {
  Contents contents;
  std::vector<std::pair<uint64_t, Transaction>> inDoubt;  // With its thread, in order of rt_commit.
  ExpectedObjects objects;
};

struct History {
  enum class Kind : uint8_t {
    kStored,    // subject: a word's heap offset.
    kFlushing,  // subject: a line.
    kFenced,
    kRoot,        // subject, value: its address and size.
    kCommitting,  // subject: a thread. value: an index into `transactions`.
    kAcknowledged,
    kOpened,
    kChanging,  // value: an index into `changes`.
    kChanged,
    // Where the power may be cut. value: the cycle.
    kFencePoint,
    kStorePoint,
    kAcknowledgementPoint,
    kExitPoint,
  };
  struct Event {
    Kind kind;
    uint8_t core;
    uint64_t subject, value;
  };

  LineStore nvram;  // At the start.
  // At the start; and once rt_open has settled what an earlier crash left in doubt.
  ExpectedState expected;
  std::optional<Contents> recovered;
  std::deque<Event> events;
  std::deque<Transaction> transactions;
  std::deque<ObjectChange> changes;
  uint64_t points = 0, recoveryPoints = 0;
};

}  // namespace sspsim::engine
