#include "engine/crash/states/state_space.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

// Of one line's unfenced stores, a cut is tried among this many of the oldest and of the newest.
constexpr size_t kStoresAtEachEnd = 256;
// A random state varies the lines of so many of the latest events.
constexpr uint32_t kRecentEvents = 4096;

unsigned wordIn(const History::Event& store) { return wordOf(NvAddr{store.subject}); }

}  // namespace

uint64_t Bytes::digestOf(const LineData& data) const {
  uint64_t digest = 0;
  for (unsigned word = 0; word < kLineWords; ++word) {
    const uint64_t bits = mask >> word * kWordBytes & 0xff;
    if (bits == 0) continue;
    uint64_t selected = bits == 0xff ? ~uint64_t{0} : 0;
    if (selected == 0)
      forEachBit(bits, [&](unsigned byte) { selected |= uint64_t{0xff} << byte * 8; });
    digest = mix(digest ^ (data[word] & selected)) + kChecksumSeed;
  }
  return digest;
}

StateSpace::StateSpace(const History& history, BootHeap& heap) : history_(history), heap_(heap) {
  heap.load(history.start);
  for (const auto& [page, frame] : history.mallocPages) heap.show(page, frame);
}

void StateSpace::seek(uint64_t point) {
  for (; next_ < history_.pointEvents[point - 1]; ++next_) apply(history_.events[next_]);
}

void StateSpace::apply(const History::Event& event) {
  switch (event.kind) {
    case History::Kind::kStored:
      return store(event);
    case History::Kind::kFlushing:
      return flushes_[event.agent].push_back(next_);
    case History::Kind::kFenced: {
      // The latest first, so that each line's list is gone through once.
      const std::vector<uint32_t> flushes = std::exchange(flushes_[event.agent], {});
      std::for_each(flushes.rbegin(), flushes.rend(), [this](uint32_t flush) {
        persist(Line{history_.events[flush].subject}, flush);
      });
      return;
    }
    case History::Kind::kSupplied:
      return heap_.show(event.subject, GuestAddr{event.value});
    case History::Kind::kPersisted:
      return persist(Line{event.subject}, next_);
    default:
      return;
  }
}

void StateSpace::classify(Unfenced& line, const History::Event& store) const {
  const bool free = history_.tears || (store.flags & History::kStreaming) != 0;
  (free ? line.streamed : line.ordered) |= 1U << wordIn(store);
}

void StateSpace::store(const History::Event& event) {
  const Line line = lineAt(event.subject);
  LineData& newest = heap_.at(line);
  const bool durable = (event.flags & History::kDurable) != 0;
  if (!durable || unfenced_.find(line) != nullptr) {
    Unfenced& unfenced = unfenced_[line];
    if (unfenced.stores.empty()) unfenced.durable = newest;
    unfenced.stores.push_back({next_, newest[wordIn(event)]});
    classify(unfenced, event);
  }
  newest[wordIn(event)] = event.value;
  if (durable) {
    settle(line, [&](uint32_t other) { return history_.events[other].subject == event.subject; });
  }
}

template <typename Test>
void StateSpace::settle(Line line, Test settled) {
  Unfenced* unfenced = unfenced_.find(line);
  if (unfenced == nullptr) return;
  Unfenced rest{unfenced->durable, {}};
  for (const Store& store : unfenced->stores) {
    const History::Event& event = history_.events[store.event];
    if (settled(store.event)) {
      rest.durable[wordIn(event)] = event.value;
    } else {
      rest.stores.push_back(store);
      classify(rest, event);
    }
  }
  *unfenced = std::move(rest);
  if (unfenced->stores.empty()) unfenced_.erase(line);
}

void StateSpace::persist(Line line, uint32_t beforeEvent) {
  const Unfenced* unfenced = unfenced_.find(line);
  if (unfenced == nullptr || unfenced->stores.front().event >= beforeEvent) return;
  settle(line, [&](uint32_t store) { return store < beforeEvent; });
}

std::vector<SiteId> StateSpace::sitesOfUnfenced() const {
  std::vector<SiteId> sites;
  unfenced_.forEach([&](Line line, const Unfenced& unfenced) {
    for (const Store& store : unfenced.stores) {
      const History::Event& event = history_.events[store.event];
      if (heap_.read(line)[wordIn(event)] != unfenced.durable[wordIn(event)])
        sites.push_back(event.site);
    }
  });
  return sites;
}

std::vector<LineData> StateSpace::versions(Line line, unsigned words, bool& complete) const {
  const Unfenced& unfenced = *unfenced_.find(line);
  const std::vector<Store>& stores = unfenced.stores;
  const size_t newestFrom = stores.size() - std::min(stores.size(), kStoresAtEachEnd);
  const size_t oldestTo = std::min(newestFrom, kStoresAtEachEnd);
  complete &= oldestTo == newestFrom;
  // A torn line, or a write-combining buffer, can split what one instruction stored.
  const bool splits = (words & ~unfenced.streamed) == 0 && (words & (words - 1)) == 0;

  std::vector<LineData> versions{heap_.read(line)};
  const auto undo = [&](LineData data, size_t from, size_t to) {
    while (to-- > from) {
      const History::Event& store = history_.events[stores[to].event];
      if ((words >> wordIn(store) & 1) != 0) data[wordIn(store)] = stores[to].before;
      // A streaming store's flush lies between it and the next.
      const bool joined = (store.flags & History::kJoined) != 0 && to != 0 &&
                          stores[to].event - stores[to - 1].event <= 2;
      if ((splits || !joined) && data != versions.back()) versions.push_back(data);
    }
  };
  undo(heap_.read(line), newestFrom, stores.size());
  LineData early = heap_.read(line);
  forEachBit(words, [&](unsigned word) { early[word] = unfenced.durable[word]; });
  for (size_t i = 0; i < oldestTo; ++i) {
    const History::Event& store = history_.events[stores[i].event];
    if ((words >> wordIn(store) & 1) != 0) early[wordIn(store)] = store.value;
  }
  undo(early, 0, oldestTo);
  return versions;
}

// A word with both kinds of store is kept with the ordered ones, which allows no state too many.
std::vector<unsigned> StateSpace::independentWords(Line line) const {
  const Unfenced& unfenced = *unfenced_.find(line);
  std::vector<unsigned> groups;
  if (unfenced.ordered != 0) groups.push_back(unfenced.ordered);
  forEachBit(unfenced.streamed & ~unfenced.ordered,
             [&](unsigned word) { groups.push_back(1U << word); });
  return groups;
}

State StateSpace::randomState(Random& random) const {
  State state{random.below(2) == 0, {}};
  for (uint32_t index = next_; index-- > next_ - std::min(next_, kRecentEvents);) {
    const History::Event& event = history_.events[index];
    const Line line = lineAt(event.subject);
    if (event.kind != History::Kind::kStored || unfenced(line) == nullptr) continue;
    if (state.lines.find(line) != nullptr) continue;
    bool complete = true;
    const std::vector<LineData> all = versions(line, 0xff, complete);
    const bool whole = state.lines.empty() ? random.below(8) != 0 : random.below(2) == 0;
    const size_t lost = random.below(2) == 0 ? all.size() - 1 : random.below(all.size());
    state.lines[line] = all[whole ? 0 : lost];
  }
  return state;
}

const LineData& StateSpace::lineIn(const State& state, Line line) const {
  if (const LineData* listed = state.lines.find(line)) return *listed;
  const Unfenced* lost = state.othersLost ? unfenced_.find(line) : nullptr;
  return lost != nullptr ? lost->durable : heap_.read(line);
}

LineStore StateSpace::bytesOf(const State& state) const {
  LineStore bytes = heap_.copy();
  forEachLoss(state,
              [&](Line line, const LineData& data) { bytes.at(raw(line) * kLineBytes) = data; });
  return bytes;
}

}  // namespace sspsim::engine
