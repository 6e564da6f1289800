#include "engine/crash/hardware/oracle.h"

namespace sspsim::engine {
namespace {

// The default fall-back log's length, which recovery clears.
constexpr Line kLogLine = lineAt(SSP_LOG_COUNT);
constexpr unsigned kLogWord = SSP_LOG_COUNT % kLineBytes / kWordBytes;

uint64_t keyOf(Line line, unsigned word) { return raw(line) * kLineWords + word; }

std::string addressOf(Line line, unsigned word) {
  return hex(SSP_HEAP_BASE + raw(line) * kLineBytes + uint64_t{word} * kWordBytes);
}

}  // namespace

Oracle::Oracle(LineStore heap, Domain domain)
    : storesAreDurable_(domain == Domain::kEadr), settled_(std::move(heap)) {}

void Oracle::apply(const Trace::Event& event) {
  const auto bell = static_cast<ssp_doorbell>(event.subject);
  switch (event.kind) {
    case Trace::Kind::kStored:
      store(event.core, lineAt(event.subject), event.subject % kLineBytes / kWordBytes,
            event.value);
      break;
    case Trace::Kind::kFlushing:
      cores_[event.core].flushes.push_back({Line{event.subject}, stores_});
      break;
    case Trace::Kind::kFlushed:
      settle(cores_[event.core].flushes.back());
      cores_[event.core].flushes.pop_back();
      break;
    case Trace::Kind::kFenced:
      for (const Flush& flush : std::exchange(cores_[event.core].flushes, {})) settle(flush);
      break;
    case Trace::Kind::kRinging:
      ringing(event.core, bell, event.value);
      break;
    case Trace::Kind::kRung:
      if (bell == SSP_BELL_END || bell == SSP_BELL_FALLBACK_END) close(event.core, true);
      break;
    default:
      break;
  }
}

void Oracle::store(CoreId id, Line line, unsigned word, uint64_t value) {
  // A line passes on only when its section is durable, which its core may not have heard yet.
  forEachBit(inDoubt_ & ~(uint64_t{1} << id), [&](CoreId other) {
    if (cores_[other].places.find(line) != nullptr) close(other, true);
  });

  Core& core = cores_[id];
  core.defaultLog |= core.phase == Phase::kHandler && line == kLogLine && word == kLogWord;
  // A program's own handler has its own recovery, so to ours its stores are plain ones.
  if (core.phase == Phase::kOpen && (!core.software || core.defaultLog)) {
    if (core.places.find(line) == nullptr) {
      core.places[line] = core.written.size();
      core.written.push_back({line, {}, 0});
    }
    Written& written = core.written[core.places[line]];
    written.data[word] = value;
    written.words |= 1U << word;
  } else if (storesAreDurable_) {
    settled_.at(raw(line) * kLineBytes)[word] = value;
    suspect(line);
  } else {
    Unflushed& unflushed = unflushed_[keyOf(line, word)];
    unflushed.stores.emplace_back(unflushed.lastOrder[value] = ++stores_, value);
  }
}

void Oracle::ringing(CoreId id, ssp_doorbell bell, uint64_t value) {
  Core& core = cores_[id];
  switch (bell) {
    case SSP_BELL_BEGIN:
    case SSP_BELL_FALLBACK_BEGIN:
      core.software = bell == SSP_BELL_FALLBACK_BEGIN;
      core.defaultLog = false;
      core.phase = core.software ? Phase::kHandler : Phase::kOpen;
      core.number = ++sections_;
      break;
    case SSP_BELL_FALLBACK_LOG:
      core.phase = Phase::kHandler;
      break;
    case SSP_BELL_FALLBACK_RESUME:
      core.phase = Phase::kOpen;
      break;
    case SSP_BELL_FALLBACK_CLOSE:
    case SSP_BELL_END:
    case SSP_BELL_ABORT:
      if (bell == SSP_BELL_END || (bell == SSP_BELL_FALLBACK_CLOSE && value != 0)) {
        core.phase = Phase::kInDoubt;
        inDoubt_ |= uint64_t{1} << id;
      } else {
        close(id, false);
      }
      break;
    default:
      break;
  }
}

void Oracle::settle(Flush flush) {
  for (unsigned word = 0; word < kLineWords; ++word) {
    Unflushed* unflushed = unflushed_.find(keyOf(flush.line, word));
    if (unflushed == nullptr) continue;
    auto& [stores, lastOrder] = *unflushed;
    for (; !stores.empty() && stores.front().first <= flush.lastStore; stores.pop_front()) {
      const auto [when, value] = stores.front();
      settled_.at(raw(flush.line) * kLineBytes)[word] = value;
      if (lastOrder[value] == when) lastOrder.erase(value);
    }
    if (stores.empty()) unflushed_.erase(keyOf(flush.line, word));
  }
  suspect(flush.line);
}

void Oracle::close(CoreId id, bool committed) {
  Core& core = cores_[id];
  for (const Written& written : core.written) {
    core.places.erase(written.line);
    if (!committed) continue;
    LineData& settled = settled_.at(raw(written.line) * kLineBytes);
    forEachBit(written.words, [&](unsigned word) {
      settled[word] = written.data[word];
      unflushed_.erase(keyOf(written.line, word));
    });
    suspect(written.line);
  }
  core.written.clear();
  core.phase = Phase::kClosed;
  inDoubt_ &= ~(uint64_t{1} << id);
}

bool Oracle::allowed(Line line, unsigned word, uint64_t value) const {
  if (settled_.read(raw(line) * kLineBytes)[word] == value) return true;
  if (line == kLogLine && word == kLogWord && value == 0) return true;
  const Unflushed* unflushed = unflushed_.find(keyOf(line, word));
  return unflushed != nullptr && unflushed->lastOrder.count(value) != 0;
}

std::optional<Oracle::Mismatch> Oracle::checkSection(CoreId id, const Read& read) const {
  std::optional<std::pair<Line, unsigned>> notNew, notOld;
  for (const Written& written : cores_[id].written) {
    const LineData& found = read(written.line);
    forEachBit(written.words, [&](unsigned word) {
      if (found[word] != written.data[word]) notNew.emplace(written.line, word);
      if (!notOld && !allowed(written.line, word, found[word])) notOld.emplace(written.line, word);
    });
  }
  if (!notNew || !notOld) return std::nullopt;
  return Mismatch{notNew->first,
                  "section " + std::to_string(cores_[id].number) + ", on core " +
                      std::to_string(id) + ", is neither whole nor absent: " +
                      addressOf(notOld->first, notOld->second) + " has lost its old value, and " +
                      addressOf(notNew->first, notNew->second) + " lacks its new one"};
}

std::optional<Oracle::Mismatch> Oracle::checkLine(Line line, const LineData& found) const {
  const LineData& settled = settled_.read(raw(line) * kLineBytes);
  if (found == settled) return std::nullopt;
  unsigned words = 0xff;
  forEachBit(inDoubt_, [&](CoreId id) {
    if (const size_t* place = cores_[id].places.find(line))
      words &= ~cores_[id].written[*place].words;
  });
  for (unsigned word = 0; word < kLineWords; ++word) {
    if ((words >> word & 1) == 0 || allowed(line, word, found[word])) continue;
    return Mismatch{line, addressOf(line, word) + " holds " + hex(found[word]) +
                              ", but its last acknowledged or flushed value is " +
                              hex(settled[word])};
  }
  return std::nullopt;
}

std::optional<Oracle::Mismatch> Oracle::check(const Read& read) {
  std::optional<Mismatch> mismatch;
  forEachBit(inDoubt_, [&](CoreId id) {
    if (!mismatch) mismatch = checkSection(id, read);
  });
  // A wrong line stays on the list, and those behind it too.
  while (!mismatch && !suspects_.empty()) {
    mismatch = checkLine(suspects_.back(), read(suspects_.back()));
    if (mismatch) break;
    isSuspect_.erase(suspects_.back());
    suspects_.pop_back();
  }
  return mismatch;
}

}  // namespace sspsim::engine
