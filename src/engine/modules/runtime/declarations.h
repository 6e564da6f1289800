// Software designs. Each is declared from its runtime.toml, and runs on plain persistent memory.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/os/module.h"
#include "persist/design.h"

namespace sspsim::engine {

// How a runtime's stat combines the values that the guest reports.
enum class Aggregation : uint8_t { kSum, kPeak, kLast };

// These last as long as the process, and throw BadInput if a name is taken. `module` names the
// kernel module that the design needs, or is empty.
void declareRuntime(const std::string& name, const std::string& meaning,
                    const std::vector<std::string>& geometry, const std::string& module);
void declareParameter(const std::string& name, Kind kind, uint64_t initial, Parameter::Range range,
                      const std::vector<std::string>& choices, const std::string& meaning);
void declareStat(const std::string& name, const std::string& unit, Aggregation aggregation,
                 const std::string& meaning);
void declareFault(const std::string& name, const std::string& design, const std::string& meaning);

// Null if the design needs none.
const ModuleInfo* kernelModuleOf(const DesignInfo& design);
const std::map<std::string, Aggregation>& runtimeStats();

}  // namespace sspsim::engine
