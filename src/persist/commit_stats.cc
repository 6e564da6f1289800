#include "persist/commit_stats.h"

namespace sspsim {
namespace {

const Stat kLines{"sections.lines", "lines", "Distinct lines of each commit, summed."};
const Stat kPages{"sections.pages", "pages", "Distinct pages of each commit, summed."};
const Stat kMostPages{"sections.max_pages", "pages", "The most pages in one commit."};
const Stat kCommitCycles{"sections.commit_cycles", "cycles",
                         "Time from END reaching the hardware to its answer, summed."};
const Stat kMedian{"commit_latency.p50", "cycles", "The median time that a commit took."};
const Stat kTail{"commit_latency.p99", "cycles",
                 "The 99th percentile of commits' times, by nearest rank."};
const Stat kLongest{"commit_latency.max", "cycles", "The longest time that a commit took."};

const Tally kLatencies{[](const Counts& counts, Stats& stats) {
  std::map<Cycle, uint64_t> sorted;
  uint64_t commits = 0, below = 0;
  counts.forEach([&](Cycle cycles, uint64_t count) { commits += sorted[cycles] = count; });
  for (const auto& [cycles, count] : sorted) {
    if (100 * below < 50 * commits) stats[kMedian] = cycles;
    if (100 * below < 99 * commits) stats[kTail] = cycles;
    stats[kLongest] = cycles;
    below += count;
  }
}};

}  // namespace

void countWriteSet(Stats& stats, const std::vector<Line>& lines) {
  std::vector<Page> pages(lines.size());
  std::transform(lines.begin(), lines.end(), pages.begin(), [](Line line) { return pageOf(line); });
  std::sort(pages.begin(), pages.end());
  const uint64_t distinct = std::unique(pages.begin(), pages.end()) - pages.begin();
  stats[kLines] += lines.size();
  stats[kPages] += distinct;
  stats.raise(kMostPages, distinct);
}

void countCommitTime(Stats& stats, Cycle cycles) {
  stats[kCommitCycles] += cycles;
  stats.count(kLatencies, cycles);
}

}  // namespace sspsim
