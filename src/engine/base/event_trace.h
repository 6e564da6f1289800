#pragma once

#include <set>
#include <string>

#include "persist/host.h"

namespace sspsim::engine {

// Writes what the persistence hardware does as text. Nothing is buffered, so the file is whole
// even if a design then crashes the simulator.
class EventTrace {
 public:
  // A line is written if it passes each of these. An empty set passes all.
  struct Filter {
    std::set<std::string> events;
    std::set<CoreId> cores;
    std::set<uint64_t> addresses;  // The guest's.
    Cycle first = 0, last = kNever;
  };

  EventTrace(int descriptor, Filter filter);

  bool covers(Cycle time) const { return time >= filter_.first && time <= filter_.last; }
  // For a time that is covered.
  void add(Cycle time, Topic topic, CoreId core, const std::string& text);

 private:
  bool namesAnAddress(const std::string& text, bool ofPage) const;

  const int descriptor_;
  const Filter filter_;
  uint64_t lines_ = 0;
};

}  // namespace sspsim::engine
