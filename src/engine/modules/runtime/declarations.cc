#include "engine/modules/runtime/declarations.h"

#include <deque>

#include "engine/machine/plain_memory.h"
#include "persist/faults.h"
#include "persist/registry.h"

namespace sspsim::engine {
namespace {

const Parameter kPoolSize{"runtime.pool_size",
                          Kind::kBytes,
                          kGiB,
                          {8 * kMiB, 16 * kGiB},
                          "The room that a software design's new pool offers its program."};

template <typename Declared, typename... Arguments>
void declareForGood(Arguments&&... arguments) {
  static std::deque<Declared> declared;
  declared.emplace_back(std::forward<Arguments>(arguments)...);
  if (!declarationErrors().empty()) {
    throw BadInput(std::exchange(declarationErrors(), {}) + "change its runtime.toml");
  }
}

std::map<std::string, Aggregation>& statRegistry() {
  static std::map<std::string, Aggregation> stats;
  return stats;
}

std::map<std::string, const ModuleInfo*>& modulesByDesign() {
  static std::map<std::string, const ModuleInfo*> modules;
  return modules;
}

}  // namespace

void declareRuntime(const std::string& name, const std::string& meaning,
                    const std::vector<std::string>& geometry, const std::string& module) {
  const ModuleInfo* needed = module.empty() ? nullptr : &ModuleInfo::named(module);
  DesignInfo::Parts parts = plainMemory();
  for (const std::string& key : geometry) parts.geometry.push_back(Parameter::all().at(key));
  declareForGood<DesignInfo>(name, meaning, parts);
  modulesByDesign()[name] = needed;
}

const ModuleInfo* kernelModuleOf(const DesignInfo& design) {
  const auto found = modulesByDesign().find(design.name);
  return found != modulesByDesign().end() ? found->second : nullptr;
}

void declareParameter(const std::string& name, Kind kind, uint64_t initial, Parameter::Range range,
                      const std::vector<std::string>& choices, const std::string& meaning) {
  if (kind == Kind::kChoice) {
    declareForGood<Parameter>(name, choices, meaning);
  } else {
    declareForGood<Parameter>(name, kind, initial, range, meaning);
  }
}

void declareStat(const std::string& name, const std::string& unit, Aggregation aggregation,
                 const std::string& meaning) {
  declareForGood<Stat>(name, unit, meaning);
  statRegistry()[name] = aggregation;
}

void declareFault(const std::string& name, const std::string& design, const std::string& meaning) {
  declareForGood<Fault>(name, design, meaning, Fault::Planting{});
}

const std::map<std::string, Aggregation>& runtimeStats() { return statRegistry(); }

}  // namespace sspsim::engine
