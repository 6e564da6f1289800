#include "engine/frontend/native/register_cache.h"

#include <cstddef>
#include <utility>

#include "engine/frontend/native/context.h"

namespace sspsim::engine {
namespace {

static_assert(offsetof(Context, cpu) == 0);
const Assembler::Memory kSavedFlags = Assembler::inContext(offsetof(CpuState, overflow)),
                        kSavedMxcsr = Assembler::inContext(offsetof(CpuState, mxcsr)),
                        kSavedX87 = Assembler::inContext(offsetof(CpuState, x87));
// RBX, RBP and R12 to R15.
constexpr uint16_t kKeptByCalls = 0xf028;

Assembler::Memory homeOfVector(unsigned vector) {
  return Assembler::inContext(offsetof(CpuState, vectors) + vector * sizeof(CpuState::Vector));
}

template <typename Visit>
void forEachBit(unsigned mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(__builtin_ctz(mask));
}

}  // namespace

Assembler::Memory RegisterCache::homeOf(Register name) {
  if (name == Register::kFsBase) return Assembler::inContext(offsetof(CpuState, fsBase));
  if (name == Register::kGsBase) return Assembler::inContext(offsetof(CpuState, gsBase));
  return Assembler::inContext(offsetof(CpuState, general) + size_t{raw(name)} * kWordBytes);
}

void RegisterCache::acquire(const RegisterUse& use) {
  if (use.flags >= RegisterUse::Flags::kModified && !flagsHeld_) {
    release(Register::kRax);
    out_->put({0x0f, 0xb7}, 0, kSavedFlags);  // movzx eax, word
    out_->put({0x04, 0x7f, 0x9e});            // add al, 127; sahf
  }
  if (use.flags != RegisterUse::Flags::kUntouched) flagsHeld_ = flagsChanged_ = true;
  if (use.x87 && !std::exchange(x87_, true)) out_->put({0xdd}, 4, kSavedX87);  // frstor
  if (use.mxcsr && !std::exchange(mxcsr_, true))
    out_->put({0x0f, 0xae}, 2, kSavedMxcsr);  // ldmxcsr

  if (use.vectors != 0 && use.wideVectors != wide_) {
    releaseVectors();
    wide_ = use.wideVectors;
  }
  forEachBit(use.vectors & ~vectorsHeld_, [&](unsigned vector) {
    out_->moveVector(false, vector, wide_, homeOfVector(vector));
  });
  vectorsHeld_ |= use.vectors;
  vectorsChanged_ |= use.vectorsChanged;

  forEachBit(use.general & ~held_, [&](unsigned number) {
    out_->load(generalRegister(number), homeOf(generalRegister(number)));
  });
  held_ |= use.general;
  changed_ |= use.generalChanged;
}

void RegisterCache::writeGeneral(uint16_t which) {
  forEachBit(changed_ & which, [&](unsigned number) {
    out_->store(homeOf(generalRegister(number)), generalRegister(number));
  });
  changed_ &= ~which;
}

void RegisterCache::release(Register general) {
  writeGeneral(maskOf(general));
  held_ &= ~maskOf(general);
}

void RegisterCache::releaseVector(unsigned vector) {
  if ((vectorsChanged_ >> vector & 1) != 0) {
    out_->moveVector(true, vector, wide_, homeOfVector(vector));
  }
  vectorsChanged_ &= ~(1U << vector);
  vectorsHeld_ &= ~(1U << vector);
}

// SSE code is slow on some processors while the upper halves are in use.
void RegisterCache::releaseVectors() {
  forEachBit(vectorsHeld_, [&](unsigned vector) { releaseVector(vector); });
  if (std::exchange(wide_, false)) out_->put({0xc5, 0xf8, 0x77});  // vzeroupper
}

void RegisterCache::releaseX87() {
  if (!std::exchange(x87_, false)) return;
  out_->put({0xdd}, 6, kSavedX87);  // fnsave, which also resets the unit.
  release(Register::kRax);
  out_->loadConstant(Register::kRax, 0);
  constexpr size_t kLast = offsetof(CpuState, x87) + offsetof(CpuState::X87, lastInstruction);
  out_->store(Assembler::inContext(kLast), Register::kRax);
  out_->store(Assembler::inContext(kLast + kWordBytes), Register::kRax);
}

// The host's own arithmetic minds the guest's modes, but not its exception flags.
void RegisterCache::releaseMxcsr() {
  if (!std::exchange(mxcsr_, false)) return;
  release(Register::kRax);
  out_->put({0x0f, 0xae}, 3, kSavedMxcsr);  // stmxcsr
  out_->put({0x8b}, 0, kSavedMxcsr);        // mov eax
  out_->put({0x83, 0xe0, 0xc0});            // and eax, ~0x3f
  const Assembler::Memory hosts = Assembler::inContext(offsetof(Context, hostMxcsr));
  out_->put({0x3b}, 0, hosts);                         // cmp eax
  const size_t same = out_->putForward({0x0f, 0x84});  // je
  out_->put({0x0f, 0xae}, 2, hosts);                   // ldmxcsr
  out_->landHere(same);
}

void RegisterCache::releaseFlags(bool needed) {
  if (std::exchange(flagsChanged_, false) && needed) {
    release(Register::kRax);
    out_->put({0x9f, 0x0f, 0x90, 0xc0, 0x66});  // lahf; seto al
    out_->put({0x89}, 0, kSavedFlags);          // mov word, ax
  }
  flagsHeld_ = false;
}

void RegisterCache::writeBack() { keepOnly(0, true); }

void RegisterCache::keepOnly(uint16_t general, bool flagsNeeded) {
  writeGeneral(~general);
  releaseFlags(flagsNeeded);
  releaseVectors();
  releaseX87();
  releaseMxcsr();
  acquire({general});
}

void RegisterCache::noteCall(bool changed) { held_ &= changed ? 0 : kKeptByCalls; }

}  // namespace sspsim::engine
