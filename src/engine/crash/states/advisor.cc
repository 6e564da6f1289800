#include "engine/crash/states/advisor.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

constexpr size_t kMostAdviceOfAKind = 200;

}  // namespace

void Advisor::Doubtful::add(uint64_t value, PointsToDram points) {
  if (count++ == 0) first = value;
  differ |= value != first;
  anyUnlikely |= points == PointsToDram::kUnlikely;
}

uint64_t Advisor::Doubtful::pointers() const { return differ && !anyUnlikely ? count : 0; }

void Advisor::stored(SiteId site, Line line, uint64_t value, PointsToDram points) {
  Counts& counts = sites_[site];
  ++counts.stores;
  counts.nonZero += value != 0 ? 1 : 0;
  if (points == PointsToDram::kYes) {
    ++counts.pointers;
  } else if (points != PointsToDram::kNo) {
    counts.doubtful.add(value, points);
  }
  flushedBy_[line] = 0;
}

// Another thread's flush does not make this one needless, since that may not have been fenced.
void Advisor::flushing(SiteId site, Line line, uint16_t agent) {
  uint32_t* by = flushedBy_.find(line);
  Counts& counts = sites_[site];
  ++counts.flushes;
  counts.needlessFlushes += by == nullptr || std::exchange(*by, agent + 1U) == agent + 1U ? 1 : 0;
}

void Advisor::fenced(SiteId site, bool needed, bool ordersLoads) {
  Counts& counts = sites_[site];
  ++counts.fences;
  counts.needlessFences += needed ? 0 : 1;
  counts.ordersLoads = ordersLoads;
}

std::vector<Advice> Advisor::advise(const History& history, const std::vector<SiteId>& leftOver,
                                    bool threaded) const {
  using Kind = Advice::Kind;
  std::map<SiteId, uint64_t> left;
  for (const SiteId site : leftOver) ++left[site];
  std::map<Kind, std::multimap<uint64_t, Advice, std::greater<>>> kinds;  // By count.
  for (const auto& entry : sites_) {
    const Counts& counts = entry.second;
    const auto add = [&](Kind kind, uint64_t count, uint64_t executions, uint64_t least) {
      if (entry.first == 0 || count == 0 || count < least) return;
      kinds[kind].emplace(count, Advice{kind, history.backtrace(entry.first), count, executions});
    };
    add(Kind::kNeverDurable, left[entry.first], counts.stores, 1);
    add(Kind::kNeedlessFlush, counts.needlessFlushes, counts.flushes, (counts.flushes + 1) / 2);
    if (!counts.ordersLoads || !threaded) {
      add(Kind::kNeedlessFence, counts.needlessFences, counts.fences, (counts.fences + 1) / 2);
    }
    // A counter or a hash looks like an address now and then.
    add(Kind::kDramPointer, counts.pointers + counts.doubtful.pointers(), counts.stores,
        (counts.nonZero + 1) / 2);
  }
  std::vector<Advice> all;
  for (const auto& [kind, advice] : kinds) {
    std::for_each_n(advice.begin(), std::min(advice.size(), kMostAdviceOfAKind),
                    [&](const auto& entry) { all.push_back(entry.second); });
  }
  return all;
}

}  // namespace sspsim::engine
