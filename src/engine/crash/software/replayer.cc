#include "engine/crash/software/replayer.h"

#include <algorithm>

#include "engine/crash/software/isolation.h"

namespace sspsim::engine {
namespace {

// A report shows this many of the latest lines.
constexpr size_t kRecentLines = 12;

uint64_t digestOf(Line line, const LineData& data) {
  return checksum(data.data(), data.size(), mix(raw(line)));
}

}  // namespace

HistoryReplayer::HistoryReplayer(const History& history, const Settings& settings)
    : history_(history),
      domain_(static_cast<Domain>(settings[kDomain])),
      seed_(settings[kSeed]),
      durable_(history.nvram.copy()),
      expected_(history.expected) {}

void HistoryReplayer::seek(uint64_t point) {
  while (point_ < point) apply(history_.events[next_++]);
}

void HistoryReplayer::apply(const History::Event& event) {
  switch (event.kind) {
    case History::Kind::kStored: {
      const Line line = lineAt(event.subject);
      unfenced_[line].push_back({next_, event.value, wordOf(NvAddr{event.subject})});
      if (domain_ == Domain::kEadr) makeDurable(line, next_ + 1);
      return;
    }
    case History::Kind::kFlushing:
      flushes_[event.core].emplace_back(Line{event.subject}, next_);
      return;
    case History::Kind::kFenced:
      for (const auto& [line, when] : std::exchange(flushes_[event.core], {}))
        makeDurable(line, when);
      return;
    case History::Kind::kRoot:
      expected_.contents.setRoot({event.subject, event.value});
      break;
    case History::Kind::kCommitting:
      expected_.inDoubt.emplace_back(event.subject, history_.transactions[event.value]);
      break;
    case History::Kind::kAcknowledged:
      acknowledge(event.subject);
      break;
    case History::Kind::kOpened:
      if (history_.recovered && point_ == history_.recoveryPoints) {
        expected_.contents = *history_.recovered;
        expected_.inDoubt.clear();
      }
      break;
    case History::Kind::kChanging:
    case History::Kind::kChanged: {
      const ObjectChange& change = history_.changes[event.value];
      ExpectedObject& object = expected_.objects[change.name];
      object.inDoubt = event.kind == History::Kind::kChanging ? &change : nullptr;
      if (object.inDoubt == nullptr) change.applyTo(object.acknowledged);
      break;
    }
    default:
      ++point_;
      return;
  }
  digest_ ^= mix(next_);
}

// The transactions that it depends on are durable too, and are applied first. That includes one
// that freed a block which this one allocates.
void HistoryReplayer::acknowledge(uint64_t thread) {
  auto& inDoubt = expected_.inDoubt;
  const auto own = std::find_if(inDoubt.begin(), inDoubt.end(),
                                [&](const auto& entry) { return entry.first == thread; });
  if (own == inDoubt.end()) return;
  const Transaction transaction = std::move(own->second);
  std::vector<uint64_t> followed;
  for (auto earlier = inDoubt.begin(); earlier != own; ++earlier) {
    if (follows(transaction, earlier->second)) followed.push_back(earlier->first);
  }
  inDoubt.erase(own);
  for (const uint64_t other : followed) acknowledge(other);
  for (const Operation& alloc : transaction) {
    if (alloc.kind != Operation::kAlloc) continue;
    const auto frees = [&](const auto& entry) {
      return std::any_of(entry.second.begin(), entry.second.end(), [&](const Operation& free) {
        return free.kind == Operation::kFree &&
               expected_.contents.overlap({alloc.address, alloc.size}) == free.address;
      });
    };
    for (auto other = inDoubt.begin();
         (other = std::find_if(inDoubt.begin(), inDoubt.end(), frees)) != inDoubt.end();) {
      acknowledge(other->first);
    }
  }
  expected_.contents.apply(transaction);
}

LineData HistoryReplayer::after(Line line, const Stores& stores, size_t count) const {
  LineData data = durable_.read(raw(line) * kLineBytes);
  for (size_t i = 0; i < count; ++i) data[stores[i].word] = stores[i].value;
  return data;
}

void HistoryReplayer::makeDurable(Line line, uint64_t beforeEvent) {
  const auto found = unfenced_.find(line);
  if (found == unfenced_.end()) return;
  Stores& stores = found->second;
  const auto end = std::find_if(stores.begin(), stores.end(),
                                [&](const Store& store) { return store.event >= beforeEvent; });
  const LineData data = after(line, stores, end - stores.begin());
  LineData& kept = durable_.at(raw(line) * kLineBytes);
  digest_ ^= digestOf(line, kept) ^ digestOf(line, data);
  kept = data;
  stores.erase(stores.begin(), end);
  if (stores.empty()) unfenced_.erase(found);
}

// Back to the earliest that is flushed and awaits a fence, if there is one. A runtime may leave
// lines unflushed for long, and those would crowd out the ones that a missing fence shows in.
size_t HistoryReplayer::recentOf(
    const std::vector<std::pair<Line, const Stores*>>& latestFirst) const {
  FlatMap<Line, bool> flushed;
  for (const auto& flushes : flushes_) {
    for (const auto& [line, when] : flushes) flushed[line] = true;
  }
  size_t recent = latestFirst.size();
  while (recent > 0 && flushed.find(latestFirst[recent - 1].first) == nullptr) --recent;
  return recent != 0 ? recent : std::clamp<size_t>(latestFirst.size(), 1, kRecentLines);
}

// The first subset is the most varied. Then come the latest lines alone, all but one, and none.
HistoryReplayer::State HistoryReplayer::cut(uint64_t subset) const {
  Random random(mix(mix(seed_) ^ point_) ^ subset);
  std::vector<std::pair<Line, const Stores*>> lines;
  lines.reserve(unfenced_.size());
  for (const auto& [line, stores] : unfenced_) lines.emplace_back(line, &stores);
  std::sort(lines.begin(), lines.end(), [](const auto& a, const auto& b) {
    return a.second->back().event > b.second->back().event;
  });
  const size_t recent = recentOf(lines);
  const size_t singled = random.below(2) == 0 ? recent - 1 : random.below(recent);
  const size_t latest = 1 + random.below(std::max<size_t>(recent - 1, 1));

  State state{{}, {}, digest_};
  for (size_t age = 0; age < lines.size(); ++age) {
    const auto& [line, stores] = lines[age];
    const size_t all = stores->size();
    const bool varied = subset == 0 || subset > 3;
    size_t count = (subset == 1 && age < latest) || (subset == 2 && age != singled) ? all : 0;
    if (varied) count = std::array<size_t, 3>{0, all, random.below(all + 1)}[random.below(3)];
    LineData data = after(line, *stores, count);
    const bool torn = varied && domain_ == Domain::kMedia && count < all && random.below(3) == 0;
    if (torn) {
      const LineData later = after(line, *stores, count + 1 + random.below(all - count));
      forEachBit(random.next() & 0xff, [&](unsigned word) { data[word] = later[word]; });
    }
    const NvAddr address{raw(line) * kLineBytes};
    state.landed.push_back({address, data});
    state.digest ^= digestOf(line, durable_.read(raw(address))) ^ digestOf(line, data);
    if (age >= kRecentLines) continue;
    state.description.push_back("NVRAM " + hex(raw(address)) + ": " + std::to_string(count) +
                                " of " + std::to_string(all) + " unfenced stores landed" +
                                (torn ? ", and some words of later ones" : ""));
  }
  if (lines.size() > kRecentLines) {
    state.description.push_back(std::to_string(lines.size() - kRecentLines) +
                                " older lines with unfenced stores");
  }
  std::reverse(state.description.begin(), state.description.end());
  return state;
}

LineStore HistoryReplayer::bytesOf(const State& state) const {
  LineStore bytes = durable_.copy();
  for (const LineWrite& write : state.landed) bytes.at(raw(write.address)) = write.data;
  return bytes;
}

std::string HistoryReplayer::kindOfPoint() const {
  switch (history_.events[next_ - 1].kind) {
    case History::Kind::kFencePoint:
      return "fence";
    case History::Kind::kStorePoint:
      return "store";
    case History::Kind::kAcknowledgementPoint:
      return "acknowledgement";
    default:
      return "exit";
  }
}

}  // namespace sspsim::engine
