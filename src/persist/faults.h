#pragma once

#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "persist/hardware.h"

namespace sspsim {

// A deliberate mistake in a design, to show that crash search notices. Each is a subclass that
// overrides one rule, or a switch that is thrown from outside.
struct Fault {
  struct Planting {
    // Null keeps the design's own.
    DesignInfo::Create create = nullptr;
    DesignInfo::CreateRecovery createRecovery = nullptr;
    void (*tamper)(Hardware&) = nullptr;
    // For a host that changes tags: a retag leaves the old address in the outer caches.
    bool keepsOldCopies = false;
  };

  Fault(std::string name, std::string design, std::string meaning, Planting planting);
  // By name, and then by design: one that derives from another has its faults under the same names.
  static const std::map<std::pair<std::string, std::string>, const Fault*>& all();
  // Throws BadInput if the design has none of that name.
  static const Fault& named(const std::string& name, const DesignInfo& design);

  DesignInfo::Parts plantedIn(DesignInfo::Parts parts) const;

  std::string name, design, meaning;
  Planting planting;
};

// Registers a design together with its faults. The variant.h of each built-in design has a subclass
// for those that derive from it.
class DesignWithFaults {
 public:
  struct Mistake {
    std::string name, meaning;
    Fault::Planting planting;
  };
  using Geometry = std::vector<const Parameter*>;

  DesignWithFaults(const std::string& name, std::string meaning, DesignInfo::Parts parts,
                   const Geometry& more, const std::vector<Mistake>& mistakes);

 private:
  const DesignInfo info_;
  std::deque<Fault> faults_;
};

// Many mistakes come down to a missing wait for one kind of write.
template <Cause Unawaited>
void skipWaits(Hardware& hardware) {
  hardware.nvram().skipWaitsFor(Unawaited);
}

}  // namespace sspsim
