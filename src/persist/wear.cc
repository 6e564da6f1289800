#include "persist/wear.h"

#include "persist/parameters.h"

namespace sspsim {
namespace {

const Parameter kEndurance{"nvram.endurance",
                           Kind::kCount,
                           100000000,
                           {1, uint64_t{1} << 60},
                           "Writes that a line lasts. Only lifetime_seconds depends on it."};

const Stat kLinesWritten{"wear.lines", "lines", "Distinct NVRAM lines written."};
const Stat kFrames{"wear.frames", "frames", "Distinct 4 KiB frames written."};
const Stat kMostToLine{"wear.max_line", "writes", "The most writes to one line, of any kind."};
const Stat kMostToDataLine{"wear.max_data_line", "writes",
                           "The most to one line of a heap or shadow frame."};
const Stat kMostToFrame{"wear.max_frame", "writes", "The most line writes to one frame."};
const Stat kOnce{"wear.lines_1", "lines", "Lines written once."};
const Stat kSeldom{"wear.lines_2_15", "lines", "Lines written 2 to 15 times."};
const Stat kOften{"wear.lines_16_255", "lines", "Lines written 16 to 255 times."};
const Stat kHot{"wear.lines_256_up", "lines", "Lines written 256 times or more."};

const Stat& bandOf(uint64_t writes) {
  if (writes < 16) return writes == 1 ? kOnce : kSeldom;
  return writes < 256 ? kOften : kHot;
}

// A key is a line's address, plus 1 if it holds heap data. No line is of both kinds.
const Tally kWritesByLine{[](const Counts& writes, Stats& stats) {
  Counts frames;
  writes.forEach([&](uint64_t key, uint64_t count) {
    ++stats[bandOf(count)];
    stats.raise(kMostToLine, count);
    if (key % 2 != 0) stats.raise(kMostToDataLine, count);
    stats.raise(kMostToFrame, frames[key / kPageBytes] += count);
  });
  stats[kLinesWritten] = writes.size();
  stats[kFrames] = frames.size();
}};

}  // namespace

void countWear(Stats& stats, NvAddr address, bool heapData) {
  stats.count(kWritesByLine, raw(address) + (heapData ? 1 : 0));
}

}  // namespace sspsim
