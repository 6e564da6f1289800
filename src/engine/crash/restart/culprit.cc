#include "engine/crash/restart/culprit.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

// A store that survived early is sought among so many of the latest events.
constexpr uint32_t kEventsSearched = 100000;

Bytes bytesOfStore(const History::Event& store) {
  return {lineAt(store.subject), Bytes::ofWord(wordOf(NvAddr{store.subject}))};
}

}  // namespace

Culprit::Culprit(Verdicts& verdicts, State state, std::shared_ptr<const Restart> failed)
    : verdicts_(verdicts),
      space_(verdicts.space()),
      state_(std::move(state)),
      failed_(std::move(failed)) {
  narrow();
  // A library is taken to be right: that it has not committed yet is no mistake.
  if (lost_ && space_.history().inLibrary[event(*lost_).site]) {
    const std::optional<uint32_t> lost = std::exchange(lost_, std::nullopt);
    if (!latestSurvivorRead(true)) lost_ = lost;
  }
  early_ = latestSurvivorRead(true);
  if (!early_) early_ = latestSurvivorRead(false);
}

// The lines with losses are taken in the order of their reads. Bisection finds how many of them the
// failure needs, and the last of those is to blame.
void Culprit::narrow() {
  std::vector<std::pair<Line, LineData>> losses;
  FlatMap<Line, bool> listed;
  for (const Bytes& read : failed_->reads) {
    const LineData& data = space_.lineIn(state_, read.line);
    if (read.digestOf(data) == read.digestOf(space_.heap().read(read.line))) continue;
    if (!std::exchange(listed[read.line], true)) losses.emplace_back(read.line, data);
  }
  size_t needed = losses.size();
  for (size_t least = 0; least < needed;) {
    const size_t count = least == 0 ? 0 : (least + needed) / 2;
    State fewer;
    for (size_t i = 0; i < count; ++i) fewer.lines[losses[i].first] = losses[i].second;
    const std::shared_ptr<const Restart> restart = verdicts_.judge(fewer).restart;
    if (restart->failure.empty()) {
      least = count + 1;
    } else {
      needed = count;
      state_ = std::move(fewer);
      failed_ = restart;
    }
  }
  for (const Bytes& read : failed_->reads) read_[read.line] |= read.mask;
  if (needed != 0) lost_ = lostStoreIn(losses[needed - 1].first);
}

// The earliest that would have changed what was read there.
std::optional<uint32_t> Culprit::lostStoreIn(Line line) const {
  const uint64_t* read = read_.find(line);
  const LineData& found = space_.lineIn(state_, line);
  LineData newest = space_.heap().read(line);
  std::array<std::optional<uint32_t>, kLineWords> byWord;
  const std::vector<StateSpace::Store>& stores = space_.unfenced(line)->stores;
  for (auto store = stores.rbegin(); read != nullptr && store != stores.rend(); ++store) {
    const Bytes bytes{line, bytesOfStore(event(store->event)).mask & *read};
    if (bytes.digestOf(newest) == bytes.digestOf(found)) continue;
    const unsigned word = wordOf(NvAddr{event(store->event).subject});
    newest[word] = store->before;
    byWord[word] = store->event;
  }
  std::optional<uint32_t> earliest;
  for (const std::optional<uint32_t>& store : byWord) {
    if (store && (!earliest || *store < *earliest)) earliest = store;
  }
  return earliest;
}

std::optional<uint32_t> Culprit::latestSurvivorRead(bool onlyOwn) const {
  const uint32_t end = space_.position();
  const uint32_t first = std::max(lost_ ? *lost_ + 1 : 0, end - std::min(end, kEventsSearched));
  for (uint32_t index = end; index-- > first;) {
    const History::Event& store = event(index);
    if (store.kind != History::Kind::kStored || (onlyOwn && space_.history().inLibrary[store.site]))
      continue;
    const Bytes bytes = bytesOfStore(store);
    const uint64_t* read = read_.find(bytes.line);
    if (read == nullptr || (*read & bytes.mask) == 0) continue;
    if (lost_ && store.subject == event(*lost_).subject) continue;
    if (space_.lineIn(state_, bytes.line)[wordOf(NvAddr{store.subject})] == store.value)
      return index;
  }
  return std::nullopt;
}

SiteId Culprit::site() const {
  const std::optional<uint32_t> store = lost_ ? lost_ : early_;
  return store ? event(*store).site : 0;
}

bool Culprit::survivedInOrder(Line line) const {
  const Bytes read{line, *read_.find(line)};
  const uint64_t found = read.digestOf(space_.lineIn(state_, line));
  bool complete = true;
  const std::vector<LineData> versions = space_.versions(line, 0xff, complete);
  return !complete || std::any_of(versions.begin(), versions.end(), [&](const LineData& data) {
    return read.digestOf(data) == found;
  });
}

std::string Culprit::whyLost(uint32_t store) const {
  const Line line = lineAt(event(store).subject);
  const bool streamed = (event(store).flags & History::kStreaming) != 0;
  if (space_.history().tears && !streamed && !survivedInOrder(line)) {
    return "its line was torn, which only nvram.domain=media allows";
  }
  if (streamed) return "it is a streaming store, and no fence had followed it";
  const auto& events = space_.history().events;
  const auto flush =
      std::find_if(events.begin() + store, events.end(), [&](const History::Event& other) {
        return (other.kind == History::Kind::kFlushing ||
                other.kind == History::Kind::kPersisted) &&
               Line{other.subject} == line;
      });
  if (flush == events.end()) return "its line is never flushed";
  return flush - events.begin() < space_.position()
             ? "its line was flushed, but no fence had followed"
             : "its line had not been flushed yet";
}

Violation Culprit::describe() const {
  const History& history = space_.history();
  const std::optional<uint32_t> store = lost_ ? lost_ : early_;
  const Restart restart =
      verdicts_.trace(state_, store ? std::optional(bytesOfStore(event(*store))) : std::nullopt);
  Violation violation{{}, "", failed_->summary()};
  Blame& blame = violation.blame;
  blame.cutAt = history.backtrace(event(space_.position()).site);
  blame.read = restart.reader;
  blame.output = restart.output;
  if (early_) blame.early = history.backtrace(event(*early_).site);
  if (lost_) {
    blame.lost = history.backtrace(event(*lost_).site);
    blame.whyLost = whyLost(*lost_);
  }
  for (const auto& [index, fate] : {std::pair(lost_, "lost"), {early_, "survived"}}) {
    if (!index) continue;
    violation.writes.push_back("store of " + hex(event(*index).value) + " to heap offset " +
                               hex(event(*index).subject) + ": " + fate);
  }
  return violation;
}

}  // namespace sspsim::engine
