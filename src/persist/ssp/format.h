// SSP's bytes in NVRAM: the journal, its tail, and the persistent SSP cache.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "persist/recovery.h"

namespace sspsim::ssp {

extern const Parameter kWriteSetEntries, kSpareSlots, kJournalSize, kRotationFrames;

using SlotId = uint32_t;
// Records appended since the device was formatted: it gives both the place in the ring and the lap.
using Position = uint64_t;

constexpr unsigned kRecordBytes = 16;
constexpr unsigned kLineRecords = kLineBytes / kRecordBytes;
constexpr unsigned kSlotBits = 13, kFrameBits = 23;

// A record is the slot's whole new image, so replay needs nothing older.
//   word 0: lap (1), bitmap[62:0] or, in a RELEASE, the page (63)
//   word 1: lap (1), bitmap[63] (1), kind (2), END (1), slot (13), home (23), shadow (23)
// On a machine with more slots than 13 bits can name, the frames get only the bits that nvram.size
// needs, and the slot the rest.
struct Record {
  enum Kind : uint8_t { kUpdate, kRelease, kPad };
  using Words = std::array<uint64_t, 2>;

  Words encode(bool lap, unsigned frameBits = kFrameBits) const;
  static Record decode(const Words& words, unsigned frameBits = kFrameBits);
  static bool lapOf(uint64_t word) { return (word >> 63) != 0; }
  static uint64_t blank(bool lap) { return uint64_t{lap} << 63; }

  Kind kind;
  SlotId slot;
  ShadowFrame image;
  Page page;
  bool end;
};

// What a run of complete groups of records amounts to.
struct Replay {
  Position end;
  std::vector<Record> records;  // In order, without padding.
};

class Format {
 public:
  using ReadLine = std::function<const LineData&(NvAddr)>;

  explicit Format(const Settings& settings);
  virtual ~Format() = default;

  NvAddr recordAt(Position position) const { return ring_ + position % capacity * kRecordBytes; }
  NvAddr slotAt(SlotId slot) const { return slots_ + uint64_t{slot} * kRecordBytes; }
  Frame firstShadowOf(SlotId slot) const { return Frame{raw(shadows_) + slot}; }

  // A persistent slot is {used, home, shadow} and the bitmap. An unused one has its first shadow.
  ShadowFrame readSlot(SlotId slot, const LineData& line) const;
  // The slots' lines with the records applied: only those that the records touch, each once.
  std::vector<std::pair<NvAddr, LineData>> applyToSlots(const Replay& replay,
                                                        const ReadLine& read) const;
  // Reads from `from` to the first invalid record or `limit`, and drops a last group without END.
  Replay scan(Position from, Position limit, const ReadLine& read) const;

  // The lap alternates and starts at 1, so that neither zeros nor the last lap's records are valid.
  virtual bool lapAt(Position position) const { return position / capacity % 2 == 0; }

  const Layout layout;
  // Slots past those that pages can use only keep a frame for the rotation pool.
  const SlotId usableSlots, slots;
  const unsigned frameBits;  // In a record.
  const uint64_t capacity;   // In records.
  const NvAddr tail;

 protected:
  // A cut can tear a record between its words, so each carries the lap.
  virtual bool valid(const Record::Words& words, bool lap) const {
    return Record::lapOf(words[0]) == lap && Record::lapOf(words[1]) == lap;
  }
  virtual bool endsGroup(const Record& record) const { return record.end; }

 private:
  const NvAddr slots_, ring_;
  const Frame shadows_;
};

}  // namespace sspsim::ssp
