#include "persist/faults.h"

#include <utility>

#include "persist/registry.h"

namespace sspsim {
namespace {

using Faults = std::map<std::pair<std::string, std::string>, const Fault*>;

Faults& registry() {
  static Faults faults;
  return faults;
}

DesignInfo::Parts withGeometry(DesignInfo::Parts parts, const DesignWithFaults::Geometry& more) {
  parts.geometry.insert(parts.geometry.end(), more.begin(), more.end());
  return parts;
}

}  // namespace

Fault::Fault(std::string name, std::string design, std::string meaning, Planting planting)
    : name(std::move(name)),
      design(std::move(design)),
      meaning(std::move(meaning)),
      planting(planting) {
  if (!registry().emplace(std::pair(this->name, this->design), this).second) {
    declarationErrors() += "the name " + this->name + " is already taken; ";
  }
}

const Faults& Fault::all() { return registry(); }

const Fault& Fault::named(const std::string& name, const DesignInfo& design) {
  const auto found = registry().find({name, design.name});
  if (found == registry().end()) throw BadInput(design.name + " has no fault " + name);
  return *found->second;
}

DesignWithFaults::DesignWithFaults(const std::string& name, std::string meaning,
                                   DesignInfo::Parts parts, const Geometry& more,
                                   const std::vector<Mistake>& mistakes)
    : info_(name, std::move(meaning), withGeometry(std::move(parts), more)) {
  for (const Mistake& mistake : mistakes) {
    faults_.emplace_back(mistake.name, name, mistake.meaning, mistake.planting);
  }
}

DesignInfo::Parts Fault::plantedIn(DesignInfo::Parts parts) const {
  if (planting.create != nullptr) parts.create = planting.create;
  if (planting.createRecovery != nullptr) parts.createRecovery = planting.createRecovery;
  return parts;
}

}  // namespace sspsim
