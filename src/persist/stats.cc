#include "persist/stats.h"

#include <utility>

#include "persist/registry.h"

namespace sspsim {
namespace {

std::map<std::string, const Stat*>& statRegistry() {
  static std::map<std::string, const Stat*> stats;
  return stats;
}

std::vector<Tally::Summarize>& summarizers() {
  static std::vector<Tally::Summarize> functions;
  return functions;
}

}  // namespace

const Stat kCycles{"cycles", "cycles", "Length of the measured region."};
const Stat kInstructions{"instructions", "instructions",
                         "x86 instructions retired by all cores; a repeated string instruction "
                         "counts once."};

Stat::Stat(std::string name, std::string unit, std::string meaning)
    : index(statRegistry().size()),
      name(std::move(name)),
      unit(std::move(unit)),
      meaning(std::move(meaning)) {
  if (index >= kMost) {
    declarationErrors() += "there are too many stats; ";
    return;
  }
  declare(statRegistry(), *this);
}

const std::map<std::string, const Stat*>& Stat::all() { return statRegistry(); }

Tally::Tally(Summarize summarize) : index(summarizers().size()) {
  if (index >= kMost) {
    declarationErrors() += "there are too many tallies; ";
    return;
  }
  summarizers().push_back(summarize);
}

std::map<std::string, uint64_t> Stats::byName() const {
  Stats all;
  all.values_ = values_;
  for (size_t i = 0; i < summarizers().size(); ++i) {
    Counts counts = tallies_[i];
    if (uncounted_[i]) ++counts[*uncounted_[i]];
    summarizers()[i](counts, all);
  }
  std::map<std::string, uint64_t> values;
  for (const auto& [name, stat] : statRegistry()) values[name] = all[*stat];
  return values;
}

}  // namespace sspsim
