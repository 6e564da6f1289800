// What translated code shares with the functions that it calls.
#pragma once

#include "engine/core/block.h"
#include "engine/frontend/native/cpu_state.h"
#include "engine/isa/form.h"

namespace sspsim::engine {

class NativeExecutor;

// A place at which translated code calls out.
struct Site {
  uint64_t pc = 0, next = 0;
  uint16_t uop = Block::kNoUop;
  Form::Kind kind = Form::Kind::kOrdinary;
  uint8_t buffer = 0;  // Which of the context's it may use.
  uint64_t immediate = 0;
  MemoryUse use{};
};

// Each is given the executor, an address and a site. None returns if the thread must go elsewhere.
struct Helpers {
  using Helper = const uint8_t* (*)(NativeExecutor*, uint64_t, const Site*);
  // For whole accesses of 1, 2, 4, 8, 16 and 32 bytes. The last is for any access.
  using BySize = std::array<Helper, 7>;

  Helper enter;    // Takes the guest's PC, and returns its block's code.
  BySize open;     // Before the instruction. Returns where it will find its bytes.
  BySize close;    // After it, to store what it has written in its buffer.
  Helper special;  // Does what Site::kind says.
  // Ends a stretch of quick code, and returns the code of the block at Context::jumpTarget.
  const uint8_t* (*stopped)(NativeExecutor*);
};

// Of one stretch of quick code.
struct QuickState {
  static constexpr uint32_t kOther = 1 << 8;

  int64_t budget = 0;  // The instructions that it may still run.
  const uint8_t* logEnd = nullptr;
  const void *pages = nullptr, *jumps = nullptr;
  const uint8_t *start = nullptr, *exit = nullptr;
  uint64_t repeats = 0;
  // What it could not do, if anything: PROT_READ or PROT_WRITE at `address`, or kOther.
  uint32_t obstacle = 0;
  uint64_t address = 0;
};

// It lies at the top of the stack on which a thread's translated code runs, and RSP points to it.
struct alignas(kLineBytes) Context {
  // Bytes lie as far into a buffer as their address's last byte says, so that the host checks
  // their alignment.
  static constexpr unsigned kBufferOffsets = 256;
  struct alignas(kLineBytes) Buffer : std::array<uint8_t, kBufferOffsets + sizeof(FloatState)> {};

  uint8_t* bufferFor(const Site& site, uint64_t address) {
    return &buffers[site.buffer][address % kBufferOffsets];
  }

  CpuState cpu;
  NativeExecutor* executor;
  Helpers helpers;
  QuickState quick{};
  // What one instruction keeps across its calls.
  uint64_t firstPointer = 0, storeAddress = 0, jumpTarget = 0;
  uint64_t stateMask = 0;            // The components that xsave or xrstor may touch.
  CpuState::Vector gatherOffsets{};  // Where a gather's elements are in its buffer.
  const uint32_t hostMxcsr = CpuState::kInitialMxcsr;
  // Of the latest exception that the host raised: its signal, and that's si_code.
  int trapSignal = 0, trapCode = 0;
  std::array<Buffer, 2> buffers{};
};

}  // namespace sspsim::engine
