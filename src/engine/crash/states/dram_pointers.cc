#include "engine/crash/states/dram_pointers.h"

#include <sys/mman.h>

#include <cctype>
#include <cstring>

namespace sspsim::engine {
namespace {

// glibc aligns a block to 16 bytes. The word before it holds its size, with flags in the low bits.
constexpr uint64_t kBlockAlignment = 16, kSmallestBlock = 32, kBlockFlags = 7;

bool isWritableDram(const AddressSpace& space, uint64_t address) {
  const auto* found = space.areaAt(address);
  if (found == nullptr) return false;
  const AddressSpace::Area& area = found->second;
  return (area.protection & PROT_WRITE) != 0 && !area.target && space.pagerAt(address) == nullptr &&
         !space.persistentTargetOf(address);
}

bool startsBlock(const Program& program, uint64_t address) {
  if (address % kBlockAlignment != 0 || !program.isInBreak(address)) return false;
  const std::optional<GuestAddr> header = program.space().backed(address - kWordBytes);
  if (!header) return false;
  uint64_t bytes = 0;
  std::memcpy(&bytes, program.space().bytes(*header), sizeof bytes);
  bytes &= ~kBlockFlags;
  return bytes >= kSmallestBlock && bytes % kBlockAlignment == 0 && bytes <= UINT32_MAX &&
         program.isInBreak(address + bytes);
}

}  // namespace

PointsToDram pointsToDram(const Program& program, uint64_t value) {
  if (!isWritableDram(program.space(), value)) return PointsToDram::kNo;
  if (value > UINT32_MAX || program.elf().startsVariable(value) || startsBlock(program, value)) {
    return PointsToDram::kYes;
  }
  const std::optional<GuestAddr> used = program.space().backed(value);
  const bool likely =
      used && (value % alignof(uint32_t) == 0 || std::isprint(*program.space().bytes(*used)) != 0);
  return likely ? PointsToDram::kPerhaps : PointsToDram::kUnlikely;
}

}  // namespace sspsim::engine
