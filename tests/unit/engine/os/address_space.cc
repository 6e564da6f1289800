#include "engine/os/memory/address_space.h"

#include "harness.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kPage = kPageBytes, kLow = 0x100000, kHigh = 0x900000;
constexpr unsigned kData = PROT_READ | PROT_WRITE;
constexpr GuestAddr kHeap{kPersistentBase};

struct Space : AddressSpace {
  Space() : AddressSpace(8 * kPage, kPage, 8 * kPage) {}
  uint8_t& at(uint64_t address) { return *bytes(translate(address, 0).value().address); }
  bool allows(uint64_t address, unsigned needed) { return translate(address, needed).has_value(); }
};

TEST_CASE("aliases share bytes and keep their own protection") {
  Space space;
  space.mapOnto(kLow, 4 * kPage, kData, kHeap);
  space.mapOnto(kHigh, kPage, PROT_READ, kHeap + 2 * kPage);
  space.at(kLow + 2 * kPage + 9) = 42;
  CHECK(space.at(kHigh + 9) == 42);
  CHECK(!space.allows(kHigh, PROT_WRITE));
  CHECK(space.allows(kLow + 2 * kPage, PROT_WRITE));
  space.unmap(kLow, 4 * kPage);
  CHECK(space.at(kHigh + 9) == 42);
  CHECK(!space.allows(kLow + 2 * kPage, PROT_READ));
  CHECK(space.touchedHeapPages().size() == 1);
  CHECK(space.touchedHeapPages().contains(2));
}

TEST_CASE("one page of a mapping can be protected, remapped or unmapped alone") {
  Space space;
  space.mapOnto(kLow, 7 * kPage, kData, kHeap);
  CHECK(space.protect(kLow + kPage, kPage, PROT_READ));
  space.mapOnto(kLow + 3 * kPage, kPage, kData, kHeap);
  space.unmap(kLow + 5 * kPage, kPage);
  for (const uint64_t page : {0, 2, 4, 6}) {
    CHECK(space.translate(kLow + page * kPage, kData).value().address == kHeap + page * kPage);
  }
  CHECK(space.allows(kLow + kPage, PROT_READ));
  CHECK(!space.allows(kLow + kPage, PROT_WRITE));
  CHECK(space.translate(kLow + 3 * kPage, kData).value().address == kHeap);
  CHECK(!space.allows(kLow + 5 * kPage, 0));
  CHECK(!space.allows(kLow, PROT_EXEC));
  CHECK_FALSE(space.protect(kLow + 4 * kPage, 3 * kPage, PROT_READ));
}

TEST_CASE("anonymous pages take a frame on first use, and come back zeroed") {
  Space space;
  space.mapAnonymous(kLow, 100 * kPage, kData);
  CHECK_FALSE(space.backed(kLow));
  for (uint64_t page = 0; page < 7; ++page) space.at(kLow + page * kPage) = 1;
  CHECK_THROWS_AS(space.at(kLow + 7 * kPage), GuestError);
  space.release(kLow, kPage);
  CHECK(space.takeStale().size() == 1);
  CHECK_THROWS_AS(space.at(kLow + 7 * kPage), GuestError);  // A TLB may still reach the frame.
  space.recycle(space.takeReleased());
  CHECK(space.at(kLow + 7 * kPage) == 0);
  CHECK(space.at(kLow + kPage) == 1);
}

TEST_CASE("a new mapping takes the highest gap that fits") {
  Space space;
  space.mapAnonymous(kLow, kPage, kData);
  space.mapAnonymous(kHigh - 3 * kPage, 2 * kPage, kData);
  CHECK(space.findGap(kPage, kHigh) == kHigh - kPage);
  CHECK(space.findGap(2 * kPage, kHigh) == kHigh - 5 * kPage);
  CHECK_FALSE(space.findGap(kHigh, kHigh));
  CHECK(space.isFree(kLow + kPage, kPage));
  CHECK(!space.isFree(kLow - kPage, 2 * kPage));
}

}  // namespace
}  // namespace sspsim::engine
