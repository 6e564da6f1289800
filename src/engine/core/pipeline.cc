#include "engine/core/pipeline.h"

namespace sspsim::engine {
namespace {

constexpr Parameter::Range kWidths{1, 16}, kEntries{1, 4096};

const Parameter kDispatchWidth{"cpu.dispatch_width", Kind::kCount, 4, kWidths,
                               "Micro-ops that the front end delivers each cycle."};
const Parameter kIssueWidth{"cpu.issue_width", Kind::kCount, 5, kWidths,
                            "Micro-ops that start each cycle."};
const Parameter kRetireWidth{"cpu.retire_width", Kind::kCount, 4, kWidths,
                             "Micro-ops that retire each cycle."};
const Parameter kRobEntries{"cpu.rob_entries", Kind::kCount, 128, kEntries,
                            "Reorder buffer, in micro-ops."};
const Parameter kLoadQueue{"cpu.load_queue", Kind::kCount, 48, kEntries,
                           "Loads between dispatch and retirement."};
const Parameter kStoreQueue{"cpu.store_queue", Kind::kCount, 32, kEntries,
                            "Stores and flushes between dispatch and the cache."};
// In the order of Port.
const Parameter kPorts[] = {
    {"cpu.integer_ports", Kind::kCount, 4, kWidths, "Integer and branch units."},
    {"cpu.vector_ports", Kind::kCount, 2, kWidths, "Vector and floating-point units."},
    {"cpu.load_ports", Kind::kCount, 2, kWidths, "Loads that start each cycle."},
    {"cpu.store_ports", Kind::kCount, 1, kWidths, "Stores that start each cycle."},
};

}  // namespace

Pipeline::Pipeline(const Settings& settings)
    : loadQueue(settings[kLoadQueue]),
      storeQueue(settings[kStoreQueue]),
      dispatch_(settings[kDispatchWidth]),
      retire_(settings[kRetireWidth]),
      rob_(settings[kRobEntries]),
      unused_(kUsedUp - settings[kIssueWidth]) {
  unsigned shift = 0;
  for (const Parameter& ports : kPorts) {
    unused_ |= (kUsedUp - settings[ports]) << (shift += kCounterBits);
  }
}

}  // namespace sspsim::engine
