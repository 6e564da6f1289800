#include "persist/parameters.h"

#include <cmath>

#include "persist/errors.h"
#include "persist/registry.h"
#include "persist/types.h"

namespace sspsim {
namespace {

std::map<std::string, const Parameter*>& parameterRegistry() {
  static std::map<std::string, const Parameter*> parameters;
  return parameters;
}

}  // namespace

const Parameter kCores{"cpu.cores", Kind::kCount, 4, {1, kMaxCores}, "Out-of-order cores."};
const Parameter kFrequency{"cpu.frequency",
                           Kind::kFrequency,
                           3700 * kMHz,
                           {100 * kMHz, 20000 * kMHz},
                           "Clock of the cores and caches."};
const Parameter kTlbEntries{"tlb.entries",
                            Kind::kCount,
                            64,
                            {2, 4096},
                            "Entries in each core's data TLB, which is fully associative."};
const Parameter kTlbL2Entries{"tlb.l2_entries",
                              Kind::kCount,
                              0,
                              {0, 8192},
                              "Entries in a second-level TLB that includes the first; 0 for none. "
                              "A page is in use until it has left both."};
const Parameter kSuperpageEntries{"tlb.superpage_entries",
                                  Kind::kCount,
                                  0,
                                  {0, 4096},
                                  "First-level entries for 2 MiB pages, which the heap and large "
                                  "DAX mappings then have; 0 for none."};
const Parameter kNvramSize{
    "nvram.size",
    Kind::kBytes,
    8 * kGiB,
    {256 * kMiB, 32 * kGiB},
    "NVRAM capacity. The heap gets three quarters; page table, logs and shadows share the rest."};
const Parameter kDomain{
    "nvram.domain",
    {"media", "adr", "eadr"},
    "When a write is durable: once the array has it (media), once the controller accepts it "
    "(adr), or already in the caches (eadr)."};
const Parameter kCheck{"sim.check",
                       Kind::kFlag,
                       0,
                       {0, 1},
                       "Compare each heap load with the guest's own value, and assert the "
                       "protocol's invariants. It changes no simulated stat."};

const Parameter kSeed{"sim.seed",
                      Kind::kCount,
                      1,
                      {0, uint64_t{1} << 62},
                      "Seeds the workloads, the guest's getrandom and the choice of crash states."};

Parameter::Parameter(std::string name, Kind kind, uint64_t initial, Range range,
                     std::string meaning)
    : name(std::move(name)),
      kind(kind),
      initial(initial),
      range(range),
      meaning(std::move(meaning)) {
  declare(parameterRegistry(), *this);
}

Parameter::Parameter(std::string name, std::vector<std::string> choices, std::string meaning)
    : Parameter(std::move(name), Kind::kChoice, 0, {0, choices.size() - 1}, std::move(meaning)) {
  this->choices = std::move(choices);
}

const std::map<std::string, const Parameter*>& Parameter::all() { return parameterRegistry(); }

Settings::Settings(std::map<std::string, uint64_t> values) : values_(std::move(values)) {
  for (const auto& [name, value] : values_) {
    const auto found = parameterRegistry().find(name);
    if (found == parameterRegistry().end()) throw BadInput("unknown parameter " + name);
    const Parameter::Range range = found->second->range;
    if (value < range.minimum || value > range.maximum) {
      throw BadInput(name + " must be from " + std::to_string(range.minimum) + " to " +
                     std::to_string(range.maximum) + ", not " + std::to_string(value));
    }
  }
}

uint64_t Settings::operator[](const Parameter& parameter) const {
  use_->read.insert(parameter.name);
  const auto found = values_.find(parameter.name);
  return found == values_.end() ? parameter.initial : found->second;
}

uint64_t tlbReach(const Settings& settings) {
  if (settings[kTlbL2Entries] == 0) return settings[kTlbEntries];
  if (settings[kTlbL2Entries] <= settings[kTlbEntries]) {
    throw BadInput("tlb.l2_entries must be 0, or more than tlb.entries, which it includes");
  }
  return settings[kTlbL2Entries];
}

uint64_t Settings::cycles(const Parameter& time) const {
  return std::llround(static_cast<double>((*this)[time]) *
                      static_cast<double>((*this)[kFrequency]) / 1e12);
}

}  // namespace sspsim
