#include "engine/memory/devices/optane/dimm.h"

#include <algorithm>
#include <utility>

#include "persist/errors.h"

namespace sspsim::engine {
namespace {

const Parameter kBufferSize{"optane.buffer_size",
                            Kind::kBytes,
                            16 * kKiB,
                            {kLineBytes, kMiB},
                            "Each DIMM's write-combining buffer, which reads share."};
const Parameter kReadTime{"optane.read_time",
                          Kind::kTime,
                          37 * kNs,
                          {100, 1000 * kUs},
                          "How long the read of one media line keeps a DIMM's media from others."};
const Parameter kWriteBacks{"optane.write_backs",
                            Kind::kCount,
                            4,
                            {1, 64},
                            "Media lines on their way from a DIMM's buffer to its media at once."};
const Stat kMediaReads{"optane.media_reads", "media lines",
                       "Reads of the media, those of a read-modify-write included."};
const Stat kMediaWrites{
    "optane.media_writes", "media lines",
    "Writes to the media, each counted when its line becomes dirty in the buffer."};
const Stat kPartialWrites{"optane.read_modify_writes", "media lines",
                          "Lines that left the buffer with parts missing, which were read first."};

uint64_t partsOfLine(uint64_t lineBytes) {
  if (lineBytes % kLineBytes != 0 || lineBytes > kPageBytes) {
    throw BadInput("nvram.row_size is Optane's media line: a multiple of 64B, up to 4KiB");
  }
  return ~uint64_t{0} >> (64 - lineBytes / kLineBytes);
}

}  // namespace

OptaneDimm::OptaneDimm(const Settings& settings, EventQueue& events, Stats& stats, uint64_t seed)
    : events_(events),
      stats_(stats),
      latency_(kNvram, settings),
      readTime_(std::max<Cycle>(1, settings.cycles(kReadTime))),
      lineBytes_(settings[kNvram.rowSize]),
      allParts_(partsOfLine(lineBytes_)),
      capacity_(settings[kBufferSize] / lineBytes_),
      writeBacks_(settings[kWriteBacks]),
      draws_(mix(seed)) {
  if (settings[kBufferSize] % lineBytes_ != 0) {
    throw BadInput(kBufferSize.name + " must be a multiple of the media line, nvram.row_size");
  }
}

Cycle OptaneDimm::read(uint64_t address, Cycle time) {
  Entry& entry = entryFor(address, time);
  if ((entry.valid & partOf(address)) != 0) {
    ++stats_[kNvram.rowHits];
    return std::max(time, entry.ready);
  }
  ++stats_[kMediaReads];
  entry.valid = allParts_;
  const Cycle start = media_.reserve(std::max(time, entry.ready), readTime_);
  return entry.ready = start + latency_.read - latency_.rowHit;
}

Cycle OptaneDimm::write(uint64_t address, Cycle time) {
  Entry& entry = entryFor(address, time);
  const uint64_t before = entry.dirty;
  entry.dirty |= partOf(address);
  entry.valid |= partOf(address);
  stats_[kMediaWrites] += before == 0 ? 1 : 0;
  time = std::max(time, entry.ready);
  if (entry.dirty == allParts_ && before != allParts_) {
    filled_.push_back(entry.line);
    if (filled_.size() > capacity_) filled_.pop_front();
    if (!std::exchange(cleaning_, true)) events_.at(time, [this] { clean(); });
  }
  return time;
}

// Replacement is random. So the more lines are in use at once, the more of them leave too early.
OptaneDimm::Entry& OptaneDimm::entryFor(uint64_t address, Cycle time) {
  const MediaLine line{address / lineBytes_};
  if (const size_t* place = places_.find(line)) return entries_[*place];
  size_t place = entries_.size();
  if (place < capacity_) {
    entries_.emplace_back();
  } else {
    place = mix(++draws_) % capacity_;
    Entry& old = entries_[place];
    time = std::max(time, old.ready);
    if (old.dirty != 0) time = writeBack(old, time);
    places_.erase(old.line);
  }
  places_[line] = place;
  return entries_[place] = {line, 0, 0, time};
}

// Returns when the line has left the buffer. The read of missing parts delays the write, but takes
// no bandwidth beyond the write's own.
Cycle OptaneDimm::writeBack(Entry& entry, Cycle time) {
  Cycle& slot = writeBacks_.take();
  time = std::max(time, slot);
  Cycle whole = time;
  if (entry.valid != allParts_) {
    ++stats_[kMediaReads];
    ++stats_[kPartialWrites];
    whole += latency_.read - latency_.rowHit;
  }
  slot = media_.reserve(whole, latency_.write) + latency_.write;
  entry.dirty = 0;
  return time;
}

// One line at a time, and only when the media is free, so that reads go first.
void OptaneDimm::clean() {
  const Cycle now = events_.now();
  for (; !filled_.empty(); filled_.pop_front()) {
    const size_t* place = places_.find(filled_.front());
    if (place == nullptr || entries_[*place].dirty != allParts_) continue;
    Entry& entry = entries_[*place];
    const Cycle free = media_.firstGap(std::max(now, entry.ready), latency_.write);
    if (free == now) writeBack(entry, now);
    events_.at(free == now ? now + latency_.write : free, [this] { clean(); });
    return;
  }
  cleaning_ = false;
}

}  // namespace sspsim::engine
