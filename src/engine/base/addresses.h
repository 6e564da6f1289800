#pragma once

#include "persist/types.h"

namespace sspsim::engine {

// What the guest's page table maps to: DRAM from zero, then the doorbell page, then the logical
// heap.
enum class GuestAddr : uint64_t {};
// What the caches and memory buses see: DRAM from zero, then NVRAM, where a design put each line.
enum class PhysAddr : uint64_t {};

constexpr uint64_t kDoorbellBase = uint64_t{1} << 39;
constexpr uint64_t kPersistentBase = uint64_t{1} << 40;

constexpr GuestAddr operator+(GuestAddr base, uint64_t bytes) {
  return GuestAddr{raw(base) + bytes};
}
constexpr bool inDram(GuestAddr address) { return raw(address) < kDoorbellBase; }
constexpr bool inHeap(GuestAddr address) { return raw(address) >= kPersistentBase; }
constexpr bool inDoorbell(GuestAddr address) { return !inDram(address) && !inHeap(address); }
constexpr uint64_t heapOffset(GuestAddr address) { return raw(address) - kPersistentBase; }
constexpr Line heapLine(GuestAddr address) { return lineAt(heapOffset(address)); }

constexpr PhysAddr physical(NvAddr address) { return PhysAddr{kPersistentBase + raw(address)}; }
constexpr bool inNvram(PhysAddr address) { return raw(address) >= kPersistentBase; }
constexpr NvAddr nvAddress(PhysAddr address) { return NvAddr{raw(address) - kPersistentBase}; }

// One load or store. If it crosses a line, `rest` is where its remaining bytes are.
struct Access {
  unsigned offset() const { return raw(address) % kLineBytes; }
  bool split() const { return offset() + size > kLineBytes; }
  unsigned firstBytes() const { return split() ? kLineBytes - offset() : size; }

  GuestAddr address, rest;
  unsigned size;
};

}  // namespace sspsim::engine
