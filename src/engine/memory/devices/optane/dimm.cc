#include "engine/memory/devices/optane/dimm.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "persist/errors.h"

namespace sspsim::engine {
namespace {

const Parameter kBufferSize{"optane.buffer_size",
                            Kind::kBytes,
                            16 * kKiB,
                            {kLineBytes, kMiB},
                            "Each DIMM's write-combining buffer, and its read buffer too."};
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
const Parameter kCandidates{"optane.candidates",
                            Kind::kCount,
                            1,
                            {1, 64},
                            "Random lines of the buffer that a DIMM tries, to replace one that has "
                            "been wholly read or written. Failing that it takes the last."};
const Parameter kCleanDelay{
    "optane.clean_delay",
    Kind::kTime,
    0,
    {0, 1000 * kUs},
    "How long a wholly written media line stays in the buffer, unless it is replaced first."};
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
      cleanDelay_(settings.cycles(kCleanDelay)),
      lineBytes_(settings[kNvram.rowSize]),
      allParts_(partsOfLine(lineBytes_)),
      capacity_(settings[kBufferSize] / lineBytes_),
      candidates_(settings[kCandidates]),
      writeBacks_(settings[kWriteBacks]),
      draws_(mix(seed)) {
  if (settings[kBufferSize] % lineBytes_ != 0) {
    throw BadInput(kBufferSize.name + " must be a multiple of the media line, nvram.row_size");
  }
}

Cycle OptaneDimm::read(uint64_t address, Cycle time, Cycle waited) {
  const MediaLine line{address / lineBytes_};
  Entry* const written = writes_.find(line);
  Entry& entry = written != nullptr ? *written : entryFor(reads_, line, time);
  const bool hit =
      (entry.valid & partOf(address)) != 0 && (written != nullptr || !leftMeanwhile(entry, waited));
  if (written == nullptr) entry.used |= partOf(address);
  if (hit) {
    ++stats_[kNvram.rowHits];
    return std::max(time, entry.ready);
  }
  ++stats_[kMediaReads];
  entry.valid = allParts_;
  const Cycle start = media_.reserve(std::max(time, entry.ready), readTime_);
  return entry.ready = start + latency_.read - latency_.rowHit;
}

// A read is timed as it is made, so the order in which waiting reads get in is drawn instead. If
// each of a line's n unread parts waits a random time, the next comes after an nth of the mean. By
// then a busy DIMM may have replaced every line of its buffer.
bool OptaneDimm::leftMeanwhile(const Entry& entry, Cycle waited) {
  if (waited == 0) return false;
  const int unread = std::max(1, __builtin_popcountll(allParts_ & ~entry.used));
  const double uniform = static_cast<double>(mix(++draws_) >> 11) * 0x1p-53;
  return uniform < std::exp(-static_cast<double>(capacity_ * readTime_) * unread /
                            static_cast<double>(waited));
}

Cycle OptaneDimm::write(uint64_t address, Cycle time) {
  const MediaLine line{address / lineBytes_};
  Entry& entry = entryFor(writes_, line, time);
  if (const Entry* read = reads_.find(line)) entry.valid |= read->valid;
  const uint64_t before = entry.dirty;
  entry.dirty |= partOf(address);
  entry.valid |= partOf(address);
  entry.used = entry.dirty;
  stats_[kMediaWrites] += before == 0 ? 1 : 0;
  time = std::max(time, entry.ready);
  if (entry.dirty == allParts_ && before != allParts_) {
    filled_.push_back({entry.line, time + cleanDelay_});
    if (filled_.size() > capacity_) filled_.pop_front();
    if (!std::exchange(cleaning_, true)) events_.at(time + cleanDelay_, [this] { clean(); });
  }
  return time;
}

// Replacement is random. So the more lines are in use at once, the more of them leave too early.
OptaneDimm::Entry& OptaneDimm::entryFor(Buffer& buffer, MediaLine line, Cycle time) {
  if (Entry* entry = buffer.find(line)) return *entry;
  size_t place = buffer.entries.size();
  if (place < capacity_) {
    buffer.entries.emplace_back();
  } else {
    for (uint64_t tries = 0; tries < candidates_; ++tries) {
      place = mix(++draws_) % capacity_;
      if (buffer.entries[place].used == allParts_) break;
    }
    Entry& old = buffer.entries[place];
    time = std::max(time, old.ready);
    if (old.dirty != 0) time = writeBack(old, time);
    buffer.places.erase(old.line);
  }
  buffer.places[line] = place;
  return buffer.entries[place] = {line, 0, 0, time};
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
    Entry* const found = writes_.find(filled_.front().line);
    if (found == nullptr || found->dirty != allParts_) continue;
    Entry& entry = *found;
    const Cycle free =
        media_.firstGap(std::max({now, entry.ready, filled_.front().due}), latency_.write);
    if (free == now) writeBack(entry, now);
    events_.at(free == now ? now + latency_.write : free, [this] { clean(); });
    return;
  }
  cleaning_ = false;
}

}  // namespace sspsim::engine
