// Software designs. Each is declared from its runtime.toml, and runs on plain persistent memory.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/modules/pmo/options.h"
#include "persist/design.h"

namespace sspsim::engine {

// The cause that each heap line's writes count under.
class Causes {
 public:
  void setRange(Line first, Line end, Cause cause);
  void setNext(Line line, Cause cause) { next_[line] = cause; }
  Cause take(Line line);

 private:
  std::map<Line, Cause> from_{{Line{0}, Cause::kData}};  // Each holds up to the next.
  FlatMap<Line, Cause> next_;
};

// Null under a hardware design.
Causes* causesOf(const Design& design);
bool isSoftware(const DesignInfo& design);
ObjectScheme objectSchemeOf(const Design& design);

// What a runtime's stat makes of the values that the guest reports.
enum class Keeps : uint8_t { kSum, kPeak, kLast };

// These last as long as the process, and throw BadInput if a name is taken.
void declareRuntime(const std::string& name, const std::string& meaning,
                    const std::vector<std::string>& geometry, ObjectScheme objects);
void declareParameter(const std::string& name, Kind kind, uint64_t initial, Parameter::Range range,
                      const std::vector<std::string>& choices, const std::string& meaning);
void declareStat(const std::string& name, const std::string& unit, Keeps keeps,
                 const std::string& meaning);
void declareFault(const std::string& name, const std::string& design, const std::string& meaning);

const std::map<std::string, Keeps>& runtimeStats();

}  // namespace sspsim::engine
