#pragma once

#include <array>
#include <vector>

#include "engine/base/addresses.h"
#include "persist/flat_map.h"

namespace sspsim::engine {

// The lines whose loss each core must be told of: a hardware transaction's read and write sets, or
// what a spinning thread reads. The hierarchy reports its coherence requests and evictions here. A
// written line must stay in its core's L1D; one that was only read need only stay in L3.
class LineMarks {
 public:
  enum class Loss : uint8_t { kConflict, kCapacity };
  class Holder {
   public:
    virtual ~Holder() = default;
    // Its marks are gone by now. It is called from another thread's access, and must not suspend.
    virtual void lost(Loss loss, Cycle time) = 0;
  };

  void hold(CoreId core, Holder& holder) { cores_[core].holder = &holder; }
  // Does nothing if the core has no holder.
  void mark(CoreId core, PhysAddr address, bool written);
  void clear(CoreId core);

  bool any() const { return !lines_.empty(); }
  bool hasInPage(CoreId core, PhysAddr page) const;
  bool others(CoreId core, PhysAddr address) const {
    return (holdersOf(address) & ~(uint64_t{1} << core)) != 0;
  }

  // The requester wins.
  void request(CoreId core, PhysAddr address, bool exclusive, Cycle time);
  void leftL1(CoreId core, PhysAddr address);
  void leftL3(PhysAddr address, Loss loss);

 private:
  struct Marks {
    uint64_t holders = 0;
    bool written = false;  // Then there is one holder.
  };
  struct Core {
    Holder* holder = nullptr;
    std::vector<uint64_t> lines;
  };

  static uint64_t keyOf(PhysAddr address) { return raw(address) / kLineBytes; }
  uint64_t holdersOf(PhysAddr address) const {
    const Marks* marks = lines_.find(keyOf(address));
    return marks != nullptr ? marks->holders : 0;
  }
  void evict(uint64_t cores, Loss loss, Cycle time);

  FlatMap<uint64_t, Marks> lines_;
  std::array<Core, kMaxCores> cores_;
};

}  // namespace sspsim::engine
