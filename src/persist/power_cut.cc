#include "persist/power_cut.h"

#include <algorithm>
#include <numeric>

namespace sspsim {
namespace {

constexpr uint8_t kWhole = 0xff;

}  // namespace

std::vector<uint8_t> applySurvivors(const std::vector<LineWrite>& writes, Subset subset,
                                    Domain domain, Random& random, Overlay& state) {
  std::vector<uint8_t> masks(writes.size());
  if (writes.empty() || subset == Subset::kNone) return masks;
  std::vector<size_t> order(writes.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(writes[a].address, a) < std::pair(writes[b].address, b);
  });
  const NvAddr singled = subset == Subset::kNewestOnly
                             ? writes.back().address
                             : writes[random.below(writes.size())].address;

  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    const NvAddr address = writes[order[first]].address;
    while (end < order.size() && writes[order[end]].address == address) ++end;
    const size_t count = end - first;
    size_t whole = (address == singled) == (subset == Subset::kNewestOnly) ? count : 0;
    if (subset == Subset::kRandom) whole = random.below(count + 1);
    for (size_t i = 0; i < whole; ++i) masks[order[first + i]] = kWhole;
    LineData data = whole != 0 ? writes[order[first + whole - 1]].data : state.peek(address);
    if (domain == Domain::kMedia && subset == Subset::kRandom && whole < count &&
        random.below(3) != 0) {
      // The queue merges writes to one line, so the torn one need not be the next.
      const size_t torn = order[first + whole + random.below(count - whole)];
      masks[torn] = static_cast<uint8_t>(random.next());
      forEachBit(masks[torn], [&](unsigned word) { data[word] = writes[torn].data[word]; });
    }
    state.put(address, data);
  }
  return masks;
}

void cutRecovery(const std::vector<LineWrite>& writes, const std::vector<size_t>& barriers,
                 size_t at, Domain domain, Random& random, Overlay& state) {
  size_t durable = 0;
  for (const size_t barrier : barriers) durable = barrier < at ? barrier : durable;
  for (size_t i = 0; i < durable; ++i) state.put(writes[i].address, writes[i].data);
  applySurvivors({writes.data() + durable, writes.data() + at}, Subset::kRandom, domain, random,
                 state);
}

PowerCut::PowerCut(Nvram& nvram, uint64_t write) : nvram_(nvram), write_(write) {
  nvram.observe(this);
}

void PowerCut::issued(WriteId id, NvAddr address, const LineData& data, Cause /*cause*/) {
  inFlight_[id] = {address, data};
}

void PowerCut::accepted(WriteId /*id*/) {
  if (++accepted_ == write_) throw PowerLost();
}

LineStore PowerCut::survivors(uint64_t seed) const {
  std::vector<LineWrite> writes;
  writes.reserve(inFlight_.size());
  for (const auto& [id, write] : inFlight_) writes.push_back(write);
  Overlay state(nvram_.array());
  Random random(mix(seed) ^ write_);
  applySurvivors(writes, Subset::kRandom, nvram_.domain(), random, state);
  LineStore bytes = nvram_.array().view();
  state.applyTo(bytes);
  return bytes;
}

}  // namespace sspsim
