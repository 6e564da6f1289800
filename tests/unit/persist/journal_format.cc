#include "harness.h"
#include "persist/ssp/format.h"

namespace sspsim::ssp {
namespace {

constexpr uint64_t kLastFrame = (1 << kFrameBits) - 1;
constexpr SlotId kLastSlot = (1 << kSlotBits) - 1;

TEST_CASE("each field of a journal record has its own bits") {
  const auto words = [](const Record& record) { return record.encode(false); };
  using Words = Record::Words;
  constexpr uint64_t kOne = 1;
  CHECK(Record{}.encode(true) == Words{kOne << 63, kOne << 63});
  CHECK(words({Record::kUpdate, 0, {{}, {}, ~0ULL}, {}, false}) == Words{~0ULL >> 1, kOne << 62});
  CHECK(words({Record::kRelease, 0, {}, Page{5}, false}) == Words{5, kOne << 60});
  CHECK(words({Record::kPad, 0, {}, {}, false}) == Words{0, kOne << 61});
  CHECK(words({Record::kUpdate, 0, {}, {}, true}) == Words{0, kOne << 59});
  CHECK(words({Record::kUpdate, kLastSlot, {}, {}, false}) == Words{0, uint64_t{kLastSlot} << 46});
  CHECK(words({Record::kUpdate, 0, {Frame{kLastFrame}, {}, 0}, {}, false})[1] == kLastFrame << 23);
  CHECK(words({Record::kUpdate, 0, {{}, Frame{kLastFrame}, 0}, {}, false})[1] == kLastFrame);
}

TEST_CASE("a record with narrower frames names more slots") {
  const Record in{
      Record::kUpdate, (1 << 17) - 1, {Frame{(1 << 21) - 2}, Frame{5}, ~0ULL}, {}, true};
  const Record out = Record::decode(in.encode(true, 21), 21);
  CHECK(out.slot == in.slot);
  CHECK(out.image.home == in.image.home);
  CHECK(out.image.shadow == in.image.shadow);
  CHECK(out.end);
}

TEST_CASE("journal records decode to what was encoded, on either lap") {
  for (uint64_t i = 0; i < 500; ++i) {
    const uint64_t bits = mix(i);
    const bool release = i % 4 == 0;
    const Record in{
        release ? Record::kRelease : Record::kUpdate,
        static_cast<SlotId>(bits & kLastSlot),
        {Frame{bits >> 13 & kLastFrame}, Frame{bits >> 36 & kLastFrame}, release ? 0 : mix(bits)},
        Page{release ? mix(bits) >> 1 : 0},
        (bits >> 60 & 1) != 0};
    const Record out = Record::decode(in.encode(bits >> 63 != 0));
    REQUIRE(out.kind == in.kind);
    REQUIRE(out.slot == in.slot);
    REQUIRE(out.page == in.page);
    REQUIRE(out.end == in.end);
    REQUIRE(out.image.home == in.image.home);
    REQUIRE(out.image.shadow == in.image.shadow);
    REQUIRE(out.image.bitmap == in.image.bitmap);
  }
}

struct Ring {
  uint64_t& word(Position at, unsigned index) {
    return nvram.at(raw(format.recordAt(at)))[wordOf(format.recordAt(at)) + index];
  }
  void put(Position at, bool end) {
    const Record::Words words = Record{Record::kUpdate, 1, {}, {}, end}.encode(format.lapAt(at));
    for (const unsigned index : {0, 1}) word(at, index) = words[index];
  }
  Replay scan(Position from) const {
    return format.scan(from, from + format.capacity,
                       [this](NvAddr line) -> const LineData& { return nvram.read(raw(line)); });
  }

  const Format format{Settings({{"ssp.journal_size", 128}, {"ssp.write_set_entries", 4}})};
  LineStore nvram;
};

TEST_CASE("a journal scan keeps whole groups only") {
  Ring ring;
  CHECK(ring.scan(0).end == 0);
  for (const Position at : {0, 1, 2, 3, 4}) ring.put(at, at == 1);
  CHECK(ring.scan(0).end == 2);
  CHECK(ring.scan(0).records.size() == 2);
  for (const unsigned torn : {0, 1}) {
    ring.put(5, true);
    CHECK(ring.scan(0).end == 6);
    ring.word(5, torn) = 0;
    CHECK(ring.scan(0).end == 2);
  }
}

TEST_CASE("a journal scan wraps, and stops at the last lap's records") {
  Ring ring;
  for (Position at = 0; at < 10; ++at) ring.put(at, true);
  CHECK(ring.scan(6).end == 10);
  CHECK(ring.scan(6).records.size() == 4);
}

}  // namespace
}  // namespace sspsim::ssp
