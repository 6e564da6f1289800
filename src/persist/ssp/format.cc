#include "persist/ssp/format.h"

#include <algorithm>

namespace sspsim::ssp {

const Parameter kWriteSetEntries{"ssp.write_set_entries",
                                 Kind::kCount,
                                 64,
                                 {1, 4096},
                                 "Pages in each core's write-set buffer. A section that writes "
                                 "more takes the fall-back path."};
const Parameter kSpareSlots{"ssp.spare_slots",
                            Kind::kCount,
                            64,
                            {0, 8192},
                            "SSP cache slots, each with a shadow frame, beyond one for each TLB "
                            "and write-set entry. The total stops at what a journal record can "
                            "name, which is 8192 or more."};
const Parameter kJournalSize{"ssp.journal_size",
                             Kind::kBytes,
                             64 * kKiB,
                             {128, 64 * kMiB},
                             "The metadata journal, at 16 B a record."};
const Parameter kRotationFrames{
    "ssp.rotation_frames",
    Kind::kCount,
    0,
    {0, 8192},
    "A pool of frames with which idle slots exchange their worn shadows; 0 for none."};

namespace {

constexpr uint64_t kTopBit = uint64_t{1} << 63;
constexpr unsigned kEndShift = 2 * kFrameBits + kSlotBits;
constexpr unsigned kKindShift = kEndShift + 1, kTopShift = kKindShift + 2;
constexpr uint64_t kUsualSlots = uint64_t{1} << kSlotBits;

constexpr uint64_t maskOf(unsigned bits) { return (uint64_t{1} << bits) - 1; }

uint64_t packFrames(const ShadowFrame& image, unsigned bits = kFrameBits) {
  return raw(image.home) << bits | raw(image.shadow);
}

ShadowFrame unpackFrames(uint64_t word, uint64_t bitmap, unsigned bits = kFrameBits) {
  return {Frame{word >> bits & maskOf(bits)}, Frame{word & maskOf(bits)}, bitmap};
}

// Open sections pin pages that have left the TLB, so the write sets need slots too.
uint64_t pinnedSlots(const Settings& settings) {
  return settings[kCores] * (tlbReach(settings) + settings[kWriteSetEntries]);
}

unsigned frameBitsFor(const Settings& settings) {
  if (pinnedSlots(settings) <= kUsualSlots) return kFrameBits;
  return 64 - __builtin_clzll(settings[kNvramSize] / kPageBytes - 1);
}

uint64_t mostSlots(const Settings& settings) {
  return uint64_t{1} << (kEndShift - 2 * frameBitsFor(settings));
}

SlotId countSlots(const Settings& settings) {
  const uint64_t pinned = pinnedSlots(settings);
  if (pinned > mostSlots(settings)) {
    throw BadInput("cpu.cores x (tlb.entries or tlb.l2_entries + ssp.write_set_entries) is " +
                   std::to_string(pinned) +
                   ", but at this nvram.size a journal record can name only " +
                   std::to_string(mostSlots(settings)) + " slots: lower one of them");
  }
  return std::min(pinned + settings[kSpareSlots], mostSlots(settings));
}

}  // namespace

Record::Words Record::encode(bool lap, unsigned frameBits) const {
  const uint64_t payload = kind == kRelease ? raw(page) : image.bitmap;
  return {blank(lap) | (payload & ~kTopBit),
          blank(lap) | (payload >> 63) << kTopShift | raw(kind) << kKindShift |
              uint64_t{end} << kEndShift | uint64_t{slot} << 2 * frameBits |
              packFrames(image, frameBits)};
}

Record Record::decode(const Words& words, unsigned frameBits) {
  const auto kind = static_cast<Kind>(words[1] >> kKindShift & 3);
  const uint64_t payload = (words[0] & ~kTopBit) | (words[1] >> kTopShift) << 63;
  return {kind, static_cast<SlotId>((words[1] & maskOf(kEndShift)) >> 2 * frameBits),
          unpackFrames(words[1], kind == kRelease ? 0 : payload, frameBits),
          Page{kind == kRelease ? payload : 0}, (words[1] >> kEndShift & 1) != 0};
}

Format::Format(const Settings& settings)
    : layout(settings),
      usableSlots(countSlots(settings)),
      slots(usableSlots + settings[kRotationFrames]),
      frameBits(frameBitsFor(settings)),
      capacity(settings[kJournalSize] / kRecordBytes),
      tail(layout.designArea),
      slots_(tail + kLineBytes),
      ring_{roundUp(raw(slotAt(slots)), kPageBytes)},
      shadows_{roundUp(raw(ring_) + settings[kJournalSize], kPageBytes) / kPageBytes} {
  if (slots > mostSlots(settings)) {
    throw BadInput("ssp.rotation_frames can be at most " +
                   std::to_string(mostSlots(settings) - usableSlots) +
                   " here: each takes one of the slots that a journal record can name");
  }
  if (settings[kJournalSize] % kLineBytes != 0) {
    throw BadInput("ssp.journal_size must be a whole number of 64 B lines");
  }
  // A group may start and end in the middle of a line.
  const uint64_t least = roundUp(settings[kWriteSetEntries] + kLineRecords - 1, kLineRecords);
  if (capacity < least) {
    throw BadInput("ssp.journal_size must hold the largest commit: raise it to " +
                   std::to_string(least * kRecordBytes) + "B or lower ssp.write_set_entries");
  }
  layout.requireRoom(addressOf(firstShadowOf(slots), 0),
                     "ssp.journal_size, ssp.spare_slots or tlb.l2_entries");
}

ShadowFrame Format::readSlot(SlotId slot, const LineData& line) const {
  const unsigned word = wordOf(slotAt(slot));
  if (line[word] == 0) return {Frame{0}, firstShadowOf(slot), 0};
  return unpackFrames(line[word], line[word + 1]);
}

std::vector<std::pair<NvAddr, LineData>> Format::applyToSlots(const Replay& replay,
                                                              const ReadLine& read) const {
  std::vector<std::pair<NvAddr, LineData>> lines;
  constexpr size_t kAbsent = ~size_t{0};
  std::vector<size_t> places(slots / kLineRecords + 1, kAbsent);
  for (const Record& record : replay.records) {
    if (record.slot >= slots) throw RunFailed("the journal names a slot that does not exist");
    const NvAddr address = slotAt(record.slot);
    size_t& place = places[record.slot / kLineRecords];
    if (place == kAbsent) {
      place = lines.size();
      lines.emplace_back(lineStart(address), read(lineStart(address)));
    }
    lines[place].second[wordOf(address)] = kTopBit | packFrames(record.image);
    lines[place].second[wordOf(address) + 1] = record.image.bitmap;
  }
  return lines;
}

Replay Format::scan(Position from, Position limit, const ReadLine& read) const {
  Replay replay{from, {}};
  size_t complete = 0;
  const LineData* line = nullptr;
  for (Position at = from; at < limit; ++at) {
    const NvAddr address = recordAt(at);
    if (line == nullptr || wordOf(address) == 0) line = &read(lineStart(address));
    const Record::Words words{(*line)[wordOf(address)], (*line)[wordOf(address) + 1]};
    if (!valid(words, lapAt(at))) break;
    const Record record = Record::decode(words, frameBits);
    if (record.kind != Record::kPad) replay.records.push_back(record);
    if (endsGroup(record)) {
      replay.end = at + 1;
      complete = replay.records.size();
    }
  }
  replay.records.resize(complete);
  return replay;
}

}  // namespace sspsim::ssp
