#include "persist/faults.h"

#include <utility>

#include "persist/registry.h"

namespace sspsim {
namespace {

std::map<std::string, const Fault*>& registry() {
  static std::map<std::string, const Fault*> faults;
  return faults;
}

const Fault kFaults[] = {
    {"overflow_store_before_log",
     "ssp",
     "Nothing waits for a write to the overflow log. Needs a section that overflows.",
     {nullptr, nullptr, skipWaits<Cause::kLog>}},
    {"undo_store_before_log",
     "undo",
     "Nothing waits for a log write.",
     {nullptr, nullptr, skipWaits<Cause::kLog>}},
    {"undo_retire_before_data",
     "undo",
     "The log is retired before the data is durable.",
     {nullptr, nullptr, skipWaits<Cause::kData>}},
};

}  // namespace

Fault::Fault(std::string name, std::string design, std::string meaning, Planting planting)
    : name(std::move(name)),
      design(std::move(design)),
      meaning(std::move(meaning)),
      planting(planting) {
  declare(registry(), *this);
}

const std::map<std::string, const Fault*>& Fault::all() { return registry(); }

const Fault& Fault::named(const std::string& name, const DesignInfo& design) {
  const auto found = registry().find(name);
  if (found == registry().end()) throw BadInput("unknown fault " + name);
  if (found->second->design != design.name) {
    throw BadInput("the fault " + name + " is a mistake in " + found->second->design + ", not in " +
                   design.name + ": use --design " + found->second->design);
  }
  return *found->second;
}

DesignInfo::Parts Fault::plantedIn(DesignInfo::Parts parts) const {
  if (planting.create != nullptr) parts.create = planting.create;
  if (planting.createRecovery != nullptr) parts.createRecovery = planting.createRecovery;
  return parts;
}

}  // namespace sspsim
