#pragma once

#include <deque>
#include <vector>

#include "engine/base/calendar.h"
#include "engine/base/event_queue.h"
#include "engine/memory/memory.h"
#include "persist/flat_map.h"

namespace sspsim::engine {

// What is inside an Optane DIMM: media that is read and written in lines of several cache lines,
// and two buffers of such lines: one for reads, and one for writes, which a power cut does not
// lose. Addresses are the DIMM's own, and times leave out the way to it and back.
class OptaneDimm {
 public:
  OptaneDimm(const Settings& settings, EventQueue& events, Stats& stats, uint64_t seed);

  // Each returns when the buffer has the 64 B. `waited` is how long the read has been among
  // others that wait in no order.
  Cycle read(uint64_t address, Cycle time, Cycle waited);
  Cycle write(uint64_t address, Cycle time);

 private:
  enum class MediaLine : uint64_t {};
  struct Entry {
    MediaLine line;
    uint64_t valid = 0, dirty = 0;  // A bit for each 64 B.
    Cycle ready = 0;
    uint64_t used = 0;  // The parts that have been read, or in the write buffer written.
  };
  struct Buffer {
    Entry* find(MediaLine line) {
      const size_t* place = places.find(line);
      return place != nullptr ? &entries[*place] : nullptr;
    }

    std::vector<Entry> entries;
    FlatMap<MediaLine, size_t> places;
  };
  // Wholly written, and so worth writing back before it is replaced.
  struct Filled {
    MediaLine line;
    Cycle due;
  };

  uint64_t partOf(uint64_t address) const {
    return uint64_t{1} << address % lineBytes_ / kLineBytes;
  }
  Entry& entryFor(Buffer& buffer, MediaLine line, Cycle time);
  bool leftMeanwhile(const Entry& entry, Cycle waited);
  Cycle writeBack(Entry& entry, Cycle time);
  void clean();

  EventQueue& events_;
  Stats& stats_;
  const Latencies latency_;
  const Cycle readTime_, cleanDelay_;
  const uint64_t lineBytes_, allParts_, capacity_, candidates_;

  Buffer reads_, writes_;
  Bus media_;
  Pool writeBacks_;
  std::deque<Filled> filled_;
  bool cleaning_ = false;
  uint64_t draws_;
};

}  // namespace sspsim::engine
