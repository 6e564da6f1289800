// The hardware under every software design: caches in front of NVRAM, and nothing else.
#pragma once

#include <map>

#include "persist/design.h"

namespace sspsim::engine {

// The cause that each heap line's writes count under. The hardware cannot tell a software log from
// data, so the runtime or the kernel says which is which.
class WriteCauses {
 public:
  void setRange(Line first, Line end, Cause cause);
  // For the line's next write only.
  void setNext(Line line, Cause cause) { next_[line] = cause; }
  Cause take(Line line);

 private:
  std::map<Line, Cause> from_{{Line{0}, Cause::kData}};  // Each holds up to the next.
  FlatMap<Line, Cause> next_;
};

// The parts of a software design. Its recovery does nothing, since the guest recovers by itself.
DesignInfo::Parts plainMemory();
bool isPlainMemory(const DesignInfo::Parts& parts);
// Null under a hardware design.
WriteCauses* writeCausesOf(const Design& design);

}  // namespace sspsim::engine
