#include "persist/redo/redo.h"

namespace sspsim {
namespace {

const Parameter kBufferEntries{"redo.buffer_entries",
                               Kind::kCount,
                               64,
                               {1, 65536},
                               "Lines in each core's coalescing log buffer."};
const Parameter kTruncateEvery{"redo.truncate_every",
                               Kind::kCount,
                               32,
                               {1, 65536},
                               "Commits that reach home between two truncations of the log."};
const Stat kEntries{"redo.entries", "lines", "Lines of new data written to the log."};
const Stat kTruncations{"redo.truncations", "writes", "Truncations of the log."};

}  // namespace

Redo::Redo(const Context& context)
    : Design(context),
      log_(context.settings),
      bufferEntries_(context.settings[kBufferEntries]),
      truncateEvery_(std::min(context.settings[kTruncateEvery], log_.commitRecords)),
      cores_(context.cores),
      truncated_(context.nvram.readWord(log_.truncated)),
      home_(truncated_) {}

Admission Redo::firstStore(CoreId core, Line line) {
  Core& state = cores_[core];
  const size_t entry = state.entries.size();
  if (RedoLog::dataPosition(entry) >= log_.ringLines) return Admission::kOverflow;
  if (state.start + RedoLog::dataPosition(entry) >= state.tail + log_.ringLines) {
    awaitTruncation(core);
    return Admission::kWait;
  }
  // Bytes that were dirty before the section belong at home, whatever becomes of it.
  context_.host.retag(core, line, locate(line), locate(line));
  state.entries.push_back({line, {}, false});
  open_[line] = {core, static_cast<uint32_t>(entry)};
  if (state.entries.size() % kLineWords == 0) logAddresses(core, entry);
  if (entry >= bufferEntries_) {
    context_.host.writeBack(core, state.entries[entry - bufferEntries_].line, Copies::kKeep,
                            state.cleaned.add());
  }
  return Admission::kAdmitted;
}

// Replaying an entry would overwrite a later plain store, so the entry must go first.
Gate Redo::plainStore(CoreId core, Line line) {
  if (logged_.find(line) == nullptr) return Gate::pass();
  awaitTruncation(core);
  return Gate::wait();
}

void Redo::commit(CoreId core, const std::vector<Line>& lines, Done done) {
  Core& state = cores_[core];
  state.done = std::move(done);
  for (const Line line : lines) {
    context_.host.writeBack(core, line, Copies::kKeep, state.cleaned.add());
  }
  state.cleaned.then([this, core] { finishEntries(core); });
}

void Redo::abort(CoreId core, const std::vector<Line>& lines, Done done) {
  cores_[core].entries.clear();
  for (const Line line : lines) {
    open_.erase(line);
    context_.host.discard(line, locate(line));
  }
  cores_[core].cleaned.then(std::move(done));
}

NvAddr Redo::fillSource(Line line, NvAddr cachedAs) const {
  const Place* place = open_.find(line);
  const bool inLog = place != nullptr && cores_[place->core].entries[place->entry].logged;
  return inLog ? addressOf(*place) : cachedAs;
}

// An uncommitted line goes to its entry instead of home.
void Redo::evicted(Line line, NvAddr cachedAs, const LineData& data) {
  if (const Place* place = open_.find(line)) {
    writeEntry(*place, data);
  } else {
    Design::evicted(line, cachedAs, data);
  }
}

NvAddr Redo::addressOf(Place place) const {
  return log_.at(place.core, cores_[place.core].start + RedoLog::dataPosition(place.entry));
}

void Redo::writeEntry(Place place, const LineData& data) {
  Entry& entry = cores_[place.core].entries[place.entry];
  entry.data = data;
  if (!std::exchange(entry.logged, true)) firstLogged();
  logEntry(place.core, place.entry);
}

const Redo::Entry* Redo::openEntry(Line line) const {
  const Place* place = open_.find(line);
  return place != nullptr ? &cores_[place->core].entries[place->entry] : nullptr;
}

void Redo::writeLog(CoreId core, uint64_t position, const LineData& data, Cause cause) {
  Core& state = cores_[core];
  context_.nvram.write(log_.at(core, state.start + position), data, cause, state.written.add());
}

void Redo::logEntry(CoreId core, uint32_t entry) {
  ++context_.stats[kEntries];
  writeLog(core, RedoLog::dataPosition(entry), cores_[core].entries[entry].data);
}

void Redo::logAddresses(CoreId core, size_t last) {
  Core& state = cores_[core];
  LineData addresses{};
  for (size_t entry = last - last % kLineWords; entry <= last; ++entry) {
    addresses[entry % kLineWords] = raw(state.entries[entry].line);
  }
  writeLog(core, RedoLog::addressPosition(last), addresses);
}

void Redo::logRest(CoreId core) {
  const size_t entries = cores_[core].entries.size();
  if (entries % kLineWords != 0) logAddresses(core, entries - 1);
}

void Redo::finishEntries(CoreId core) {
  Core& state = cores_[core];
  for (uint32_t entry = 0; entry < state.entries.size(); ++entry) {
    // Only a store that was admitted but changed nothing leaves its line clean.
    if (!state.entries[entry].logged) {
      writeEntry({core, entry}, context_.host.peek(state.entries[entry].line));
    }
  }
  logRest(core);
  state.written.then([this, core] {
    unrecorded_.push_back(core);
    writeRecords();
  });
}

void Redo::writeRecords() {
  for (; !unrecorded_.empty() && committed_.size() < log_.commitRecords; unrecorded_.pop_front()) {
    const CoreId core = unrecorded_.front();
    Core& state = cores_[core];
    const size_t entries = state.entries.size();
    committed_.push_back({core, state.start + RedoLog::dataPosition(entries - 1) + 1, {}, entries});
    state.number = truncated_ + committed_.size();
    context_.nvram.write(log_.recordOf(state.number),
                         RedoLog::encode({state.number, core, state.start, entries}), Cause::kLog,
                         [this, core] { recorded(core); });
  }
  truncate();
}

void Redo::recorded(CoreId core) {
  Core& state = cores_[core];
  Committed& committed = numbered(state.number);
  committed.lines.reserve(state.entries.size());
  for (uint32_t index = 0; index < state.entries.size(); ++index) {
    const Entry& entry = state.entries[index];
    open_.erase(entry.line);
    logged_[entry.line] = state.number;
    committed.lines.push_back(entry.line);
    sendHome(core, state.number, entry, addressOf({core, index}));
  }
  state.start = committed.end;
  state.entries.clear();
  std::exchange(state.done, nullptr)();
}

void Redo::writeHome(CoreId core, Line line, const LineData& data, Done home) {
  if (context_.nvram.cachesAreDurable()) {
    context_.host.overwrite(core, line, data);
    home();
  } else {
    context_.nvram.write(locate(line), data, Cause::kData, std::move(home), line);
  }
}

void Redo::reachedHome(uint64_t number) {
  if (--numbered(number).notHome != 0) return;
  const CoreId core = numbered(number).core;
  if (std::exchange(cores_[core].awaitsHome, false)) context_.host.wake(core);
  while (commitsUnderWay() != 0 && numbered(home_ + 1).notHome == 0) ++home_;
  truncate();
}

bool Redo::awaitHome(CoreId core) {
  Core& state = cores_[core];
  state.awaitsHome = state.number > truncated_ && numbered(state.number).notHome != 0;
  return !state.awaitsHome;
}

void Redo::awaitTruncation(CoreId core) {
  waiters_.add(core);
  truncate();
}

void Redo::truncate() {
  const uint64_t wanted = waiters_.any() || !unrecorded_.empty() ? 1 : truncateEvery_;
  if (truncating_ || home_ - truncated_ < wanted) return;
  truncating_ = true;
  ++context_.stats[kTruncations];
  context_.nvram.writeWord(log_.truncated, home_, Cause::kLog,
                           [this, upTo = home_] { forget(upTo); });
}

void Redo::forget(uint64_t upTo) {
  for (; truncated_ < upTo; committed_.pop_front()) {
    ++truncated_;
    cores_[committed_.front().core].tail = committed_.front().end;
    for (const Line line : committed_.front().lines) {
      if (*logged_.find(line) == truncated_) logged_.erase(line);
    }
  }
  truncating_ = false;
  waiters_.wakeAll(context_.host);
  writeRecords();
}

}  // namespace sspsim
