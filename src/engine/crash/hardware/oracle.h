#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/crash/hardware/trace.h"

namespace sspsim::engine {

// What the heap may hold after a cut. It follows only the guest's stores, flushes and doorbells,
// and shares nothing with the designs.
//  - An acknowledged section is there, whole. Sections take effect in the order they commit.
//  - A section between END and its acknowledgement is whole or absent. Any other is absent.
//  - A word with an unflushed plain store holds any of its values since its last flush.
class Oracle {
 public:
  using Read = std::function<const LineData&(Line)>;
  struct Mismatch {
    Line line;
    std::string what;
  };

  Oracle(LineStore heap, Domain domain);

  void apply(const Trace::Event& event);
  // The line may read differently than in the last state that was checked.
  void suspect(Line line) {
    if (!std::exchange(isSuspect_[line], true)) suspects_.push_back(line);
  }
  // Checks the lines that have changed, in the heap or in what is allowed, since they were last
  // found right. So the cost of a state does not grow with the heap.
  std::optional<Mismatch> check(const Read& read);

 private:
  // One word's plain stores since its last flush.
  struct Unflushed {
    std::list<std::pair<uint64_t, uint64_t>> stores;  // Order and value, oldest first.
    std::map<uint64_t, uint64_t> lastOrder;           // By value.
  };
  struct Written {
    Line line;
    LineData data;
    unsigned words;  // A mask.
  };
  struct Flush {
    Line line;
    uint64_t lastStore;  // The order of the last store before it.
  };
  enum class Phase : uint8_t { kClosed, kOpen, kInDoubt, kHandler };
  struct Core {
    Phase phase = Phase::kClosed;
    bool software = false, defaultLog = false;
    uint64_t number = 0;
    std::vector<Written> written;
    FlatMap<Line, size_t> places;
    std::vector<Flush> flushes;
  };

  void store(CoreId core, Line line, unsigned word, uint64_t value);
  void ringing(CoreId core, ssp_doorbell bell, uint64_t value);
  void settle(Flush flush);
  void close(CoreId core, bool committed);
  bool allowed(Line line, unsigned word, uint64_t value) const;
  std::optional<Mismatch> checkSection(CoreId core, const Read& read) const;
  std::optional<Mismatch> checkLine(Line line, const LineData& found) const;

  const bool storesAreDurable_;
  LineStore settled_;
  FlatMap<uint64_t, Unflushed> unflushed_;  // By heap word.
  std::array<Core, kMaxCores> cores_;
  uint64_t inDoubt_ = 0;  // A mask of cores.
  uint64_t stores_ = 0, sections_ = 0;
  std::vector<Line> suspects_;
  FlatMap<Line, bool> isSuspect_;
};

}  // namespace sspsim::engine
