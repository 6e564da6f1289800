// A basic block, decoded once into micro-ops.
#pragma once

#include <array>
#include <vector>

#include "engine/base/addresses.h"

namespace sspsim::engine {

// Registers as the timing model knows them: whole, with no sub-registers.
enum Reg : uint8_t {
  kNoSource,  // Always ready.
  kNoTarget,
  kFlags,
  kX87,  // The whole stack, and MMX.
  kLoaded,
  kComputed,
  kFirstGpr,
  kFirstXmm = kFirstGpr + 16,
  kRegs = kFirstXmm + 16,
};

enum class Port : uint8_t { kInteger, kVector, kLoad, kStore };

enum class Op : uint8_t {
  kCompute,
  kLoad,
  kLockedLoad,
  kStore,
  kLockedStore,
  kStreamingStore,
  kClean,         // clwb
  kFlush,         // clflushopt
  kOrderedFlush,  // clflush
  kStoreFence,
  kFullFence,
  kLockFence,  // The start of a locked instruction.
  kSerialize,  // Nothing younger starts until all that is older is done.
  kPause,
};

constexpr bool isLoad(Op op) { return op == Op::kLoad || op == Op::kLockedLoad; }
constexpr bool isStore(Op op) { return op >= Op::kStore && op <= Op::kStreamingStore; }
constexpr bool isFlush(Op op) { return op >= Op::kClean && op <= Op::kOrderedFlush; }

// An instruction with a memory operand may have a load or a store that it never makes. One that
// the front end does not report is skipped, so the decoder need not know each operand's direction.
struct Uop {
  Op op = Op::kCompute;
  Port port = Port::kInteger;
  uint8_t latency = 1;
  std::array<uint8_t, 4> sources{};  // The last is set only if the third is.
  std::array<uint8_t, 3> targets{kNoTarget, kNoTarget, kNoTarget};
};

struct Instruction {
  uint64_t pc;
  uint16_t firstUop, endUop;
};

enum class Exit : uint8_t { kFallThrough, kRepeat, kConditional, kJump, kCall, kReturn };

enum class RtmOp : uint8_t { kNone, kBegin, kEnd, kAbort, kTest };

struct Block {
  static constexpr uint16_t kNoUop = 0xffff;

  const Instruction* instructionAt(uint64_t at) const {
    for (const Instruction& instruction : instructions) {
      if (instruction.pc == at) return &instruction;
    }
    return nullptr;
  }

  uint64_t pc = 0, end = 0, lastPc = 0;
  PhysAddr code{}, lastLine{};  // Where it is fetched from.
  std::vector<Uop> uops;
  std::vector<Instruction> instructions;
  uint32_t count = 0, approximated = 0;
  Exit exit = Exit::kFallThrough;
  bool indirect = false;

  // An RTM instruction ends its block. The operand is xbegin's target, or xabort's code.
  RtmOp rtm = RtmOp::kNone;
  uint64_t rtmOperand = 0;

  bool pauses = false, abortsRtm = false;
  // It aborts a hardware transaction, or is only a repeated string instruction. So one test serves
  // most blocks.
  bool unusual = false;
};

}  // namespace sspsim::engine
