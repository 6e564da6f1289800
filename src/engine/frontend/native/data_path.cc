#include "engine/frontend/native/data_path.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "engine/isa/cpuid.h"

namespace sspsim::engine {
namespace {

using Shape = MemoryUse::Shape;

int64_t signedAt(const void* bytes, unsigned size) {
  uint64_t value = 0;
  std::memcpy(&value, bytes, size);
  const unsigned unused = 64 - 8 * size;
  return static_cast<int64_t>(value << unused) >> unused;
}

}  // namespace

void DataPath::Piece::copyTo(uint8_t* to) const {
  const unsigned first = access.firstBytes();
  std::copy_n(rest, access.size - first, std::copy_n(bytes, first, to));
}

void DataPath::Piece::copyFrom(const uint8_t* from) const {
  const unsigned first = access.firstBytes();
  std::copy_n(from, first, bytes);
  std::copy_n(from + first, access.size - first, rest);
}

DataPath::Ranges DataPath::rangesOf(const MemoryUse& use, uint64_t address) {
  const CpuState& cpu = context_.cpu;
  Ranges ranges;
  unsigned size = use.size;
  switch (use.shape) {
    case Shape::kWhole:
      break;
    case Shape::kBitString:
      ranges.bias = (signedAt(&cpu.general[use.selector], size) >> 3) & -uint64_t{size};
      break;
    case Shape::kTable:
      ranges.bias = static_cast<uint8_t>(cpu.get(Register::kRax));
      break;
    case Shape::kState:
      context_.stateMask = cpu.get(Register::kRax) & kStateComponents;
      size = (context_.stateMask & kAvxComponent) != 0 ? sizeof(FloatState)
                                                       : offsetof(FloatState, upper);
      break;
    default:
      addSelected(use, address, ranges);
      return ranges;
  }
  ranges.add({address + ranges.bias, 0, size});
  return ranges;
}

void DataPath::addSelected(const MemoryUse& use, uint64_t address, Ranges& ranges) {
  constexpr size_t kX87Bytes = 10;
  const CpuState& cpu = context_.cpu;
  const auto bytesOf = [&](unsigned vector) {
    return reinterpret_cast<const uint8_t*>(&cpu.vectors[vector]);
  };
  const uint8_t* const mask = use.shape == Shape::kMaskedByMmx
                                  ? &cpu.x87.stack[use.selector * kX87Bytes]
                                  : bytesOf(use.selector);
  const unsigned size = use.elementBytes;
  for (unsigned offset = 0; offset < use.size; offset += size) {
    uint64_t distance = offset;
    if (use.shape == Shape::kGather) {
      const unsigned index = offset / size * use.indexBytes;
      std::memcpy(reinterpret_cast<uint8_t*>(&context_.gatherOffsets) + index, &distance,
                  use.indexBytes);
      distance =
          signedAt(bytesOf(use.indices) + index, use.indexBytes) * uint64_t{use.address.scale};
    }
    if (signedAt(mask + offset, size) >= 0) continue;
    Range* const last = ranges.count != 0 ? &ranges.all[ranges.count - 1] : nullptr;
    if (use.shape != Shape::kGather && last != nullptr && last->offset + last->size == offset) {
      last->size += size;
    } else {
      ranges.add({address + distance, offset, size});
    }
  }
}

template <typename Visit>
void DataPath::forEachPiece(const Ranges& ranges, unsigned needed, uint8_t* buffer, Visit visit) {
  // A gather's pages may displace each other from the cache, so these are copies.
  struct Found {
    GuestAddr address;
    uint8_t* bytes;
  };
  std::array<std::array<Found, 2>, std::tuple_size_v<decltype(ranges.all)>> pages;
  const auto find = [&](uint64_t address) {
    const PageCache::Entry& entry = pages_.find(address, needed);
    return Found{entry.address, entry.bytes};
  };
  for (unsigned i = 0; i < ranges.count; ++i) {
    const Range& range = ranges.all[i];
    const uint64_t lastPage = (range.address + range.size - 1) / kPageBytes * kPageBytes;
    pages[i][0] = find(range.address);
    if (lastPage > range.address) pages[i][1] = find(lastPage);
  }
  for (unsigned i = 0; i < ranges.count; ++i) {
    const Range& range = ranges.all[i];
    const auto locate = [&](unsigned distance) {
      const uint64_t offset = range.address % kPageBytes + distance;
      const Found& page = pages[i][offset / kPageBytes];
      return std::pair(page.address + offset % kPageBytes, page.bytes + offset % kPageBytes);
    };
    for (unsigned done = 0; done < range.size && !leaving_; done += kWordBytes) {
      const auto [address, bytes] = locate(done);
      Piece piece{{address, {}, std::min(range.size - done, kWordBytes)}, bytes, nullptr};
      if (piece.access.split()) {
        std::tie(piece.access.rest, piece.rest) = locate(done + piece.access.firstBytes());
      }
      visit(piece, buffer + range.offset + done);
    }
  }
}

const uint8_t* DataPath::open(const Site& site, uint64_t address) {
  const Ranges ranges = rangesOf(site.use, address);
  uint8_t* const buffer = context_.bufferFor(site, address);
  forEachPiece(ranges, site.use.writes ? PROT_WRITE : PROT_READ, buffer,
               [&](const Piece& piece, uint8_t* bytes) {
                 if (inDoorbell(piece.access.address)) {
                   client_.loadDoorbell(site.uop, piece.access.address, piece.access.size);
                 } else if (site.use.reads) {
                   client_.load(site.uop, piece.access);
                 }
                 piece.copyTo(bytes);
               });
  return reinterpret_cast<const uint8_t*>(  // NOLINT(performance-no-int-to-ptr)
      reinterpret_cast<uint64_t>(buffer) - ranges.bias);
}

void DataPath::close(const Site& site, uint64_t address) {
  forEachPiece(rangesOf(site.use, address), PROT_WRITE, context_.bufferFor(site, address),
               [&](const Piece& piece, const uint8_t* bytes) {
                 uint64_t value = 0, old = 0;
                 std::memcpy(&value, bytes, piece.access.size);
                 if (inDoorbell(piece.access.address)) {
                   client_.storeDoorbell(site.uop, piece.access.address, piece.access.size, value);
                 } else {
                   piece.copyTo(reinterpret_cast<uint8_t*>(&old));
                   client_.store(
                       site.uop, piece.access, value,
                       piece.access.split() ? reinterpret_cast<uint8_t*>(&old) : piece.bytes);
                 }
                 if (!leaving_) piece.copyFrom(bytes);
               });
}

}  // namespace sspsim::engine
