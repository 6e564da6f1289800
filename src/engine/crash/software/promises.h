// What a software design has promised a program, as the program's own calls tell it.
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

struct Promises {
  enum class Kind : uint8_t {
    kRoot,        // subject, value: its address and size.
    kCommitting,  // subject: a thread. value: an index into `transactions`.
    kAcknowledged,
    kOpened,
    kChanging,  // value: an index into `changes`.
    kChanged,
  };
  struct Event {
    Kind kind;
    uint64_t pointsBefore, subject, value;
  };

  // At the start; and once rt_open has settled what an earlier crash left in doubt.
  ExpectedState expected;
  std::optional<Contents> recovered;
  std::deque<Event> events;
  std::deque<Transaction> transactions;
  std::deque<ObjectChange> changes;
};

// Walks the promises, and knows at each point what recovery must show.
class Expectation {
 public:
  explicit Expectation(const Promises& promises)
      : promises_(promises), expected_(promises.expected) {}

  // Moves on to that point, counted from 1, and returns whether anything has changed. Throws
  // CheckFailed if the allocator has gone wrong.
  bool seek(uint64_t point);
  uint64_t point() const { return point_; }
  const ExpectedState& expected() const { return expected_; }

 private:
  void apply(const Promises::Event& event);
  void acknowledge(uint64_t thread);

  const Promises& promises_;
  ExpectedState expected_;
  size_t next_ = 0;
  uint64_t point_ = 0;
  bool opened_ = false;
};

}  // namespace sspsim::engine
