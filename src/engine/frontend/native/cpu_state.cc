#include "engine/frontend/native/cpu_state.h"

#include <algorithm>
#include <cstring>

#include "persist/types.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kOverflowFlag = 0x800, kAlwaysSet = 0x202;
// ID and AC, which programs flip to tell which processor they have.
constexpr uint64_t kInertFlags = 0x240000;
constexpr uint32_t kMxcsrBits = 0xffff;

// fxsave's area. The host converts between that and fnsave's.
struct alignas(16) LegacyArea : _libc_fpstate {};

}  // namespace

uint64_t CpuState::get(Register name) const {
  switch (name) {
    case Register::kRflags:
      return kAlwaysSet | (lowFlags & kArithmeticFlags) | (overflow != 0 ? kOverflowFlag : 0) |
             (step < 0 ? kDirectionFlag : 0) | inertFlags;
    case Register::kFsBase:
      return fsBase;
    case Register::kGsBase:
      return gsBase;
    default:
      return general[raw(name)];
  }
}

void CpuState::set(Register name, uint64_t value) {
  switch (name) {
    case Register::kRflags:
      lowFlags = static_cast<uint8_t>(value);
      overflow = (value & kOverflowFlag) != 0 ? 1 : 0;
      step = (value & kDirectionFlag) != 0 ? -1 : 1;
      inertFlags = value & kInertFlags;
      break;
    case Register::kFsBase:
      fsBase = value;
      break;
    case Register::kGsBase:
      gsBase = value;
      break;
    default:
      general[raw(name)] = value;
  }
}

FloatState CpuState::floats() const {
  LegacyArea area{};
  asm volatile("frstor %1; fxsave64 %0; fninit" : "+m"(area) : "m"(x87));
  FloatState state{area, {}, {}};
  state.legacy.mxcsr = mxcsr;
  state.legacy.mxcr_mask = kMxcsrBits;
  for (unsigned i = 0; i < kVectorRegisters; ++i) {
    std::memcpy(&state.legacy._xmm[i], &vectors[i].low, sizeof vectors[i].low);
    state.upper[i] = vectors[i].high;
  }
  return state;
}

void CpuState::setFloats(const FloatState& state) {
  LegacyArea area{state.legacy}, hosts{};
  area.mxcsr = mxcsr = state.legacy.mxcsr & kMxcsrBits;
  asm volatile("fxsave64 %1; fxrstor64 %2; fnsave %0; fxrstor64 %1"
               : "=m"(x87), "+m"(hosts)
               : "m"(area));
  x87.lastInstruction = {};
  for (unsigned i = 0; i < kVectorRegisters; ++i) {
    std::memcpy(&vectors[i].low, &state.legacy._xmm[i], sizeof vectors[i].low);
    vectors[i].high = state.upper[i];
  }
}

void CpuState::resetFloats() {
  mxcsr = kInitialMxcsr;
  vectors = {};
  x87 = {};
}

RegisterSnapshot CpuState::snapshot() const {
  RegisterSnapshot values{};
  static_assert(sizeof values == sizeof general + sizeof vectors + sizeof x87.stack);
  uint64_t* const rest = std::copy(general.begin(), general.end(), values.data());
  std::memcpy(rest, vectors.data(), sizeof vectors);
  constexpr size_t kVectorWords = sizeof vectors / kWordBytes;
  std::memcpy(rest + kVectorWords, x87.stack.data(), sizeof x87.stack);
  return values;
}

}  // namespace sspsim::engine
