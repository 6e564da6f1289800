// What it takes to have the host's processor execute one of the guest's instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/isa/faults.h"
#include "engine/isa/registers.h"

namespace sspsim::engine {

// A memory operand's address. One that is relative to RIP has been made absolute.
struct Address {
  std::optional<Register> base{}, index{}, segment{};
  uint8_t scale = 1;
  bool narrow = false;  // It wraps at 32 bits.
  uint64_t displacement = 0;
};

struct MemoryUse {
  enum class Shape : uint8_t {
    kWhole,
    kBitString,  // The general register `selector` numbers a bit, which may lie far outside it.
    kTable,      // xlat's: AL is added to the address.
    kMasked,     // Only the elements whose top bit is set in the vector register `selector`.
    kMaskedByMmx,
    kGather,  // As kMasked, and the vector register `indices` says where each element is.
    kState,   // xsave's area, whose size depends on EAX.
  };

  Address address{};
  uint16_t size = 0;
  bool reads = false, writes = false;
  // It may leave some of the bytes alone, or changes registers too, so a fault must come first.
  bool checksFirst = false;
  // Where Form::host expects the bytes.
  Register pointer = Register::kRax;
  Shape shape = Shape::kWhole;
  uint8_t selector = 0, elementBytes = 0, indices = 0, indexBytes = 0;
};

// The registers that an instruction needs, and those that it may change.
struct RegisterUse {
  // kModified reads none of them, but may leave some as they were.
  enum class Flags : uint8_t { kUntouched, kReplaced, kModified, kUsed };

  uint16_t general = 0, generalChanged = 0, vectors = 0, vectorsChanged = 0;  // Masks.
  Flags flags = Flags::kUntouched;
  bool wideVectors = false;  // All 256 bits, as with any VEX encoding. Otherwise the low 128.
  bool x87 = false, mxcsr = false;
};

struct Form {
  enum class Kind : uint8_t {
    // The host executes these.
    kOrdinary,
    kAddress,  // lea: the pointer holds the address itself.
    kString,
    kBranch,  // `host` lacks its 8-bit distance.
    // The front end does these, since they concern where the guest is and what machine it has.
    kNothing,
    kJump,
    kCall,
    kForwards,
    kBackwards,
    kFlush,
    kEnter,
    kPushFlags,
    kPopFlags,
    kSyscall,
    kCpuid,
    kXgetbv,
    kTimestamp,
    kTimestampAndCore,
    kRtm,
    kBreakpoint,
    kInvalid,
    kUnsupported,
  };
  enum class Repeat : uint8_t { kOnce, kCounted, kWhileEqual, kWhileUnequal };

  // Of a jump or a call. Empty if that is indirect.
  std::optional<uint64_t> fixedTarget() const {
    const bool loads = !memory.empty() && memory[0].reads;
    return loads || target ? std::nullopt : std::optional(immediate);
  }

  Kind kind = Kind::kOrdinary;
  uint64_t pc = 0, next = 0;
  // The instruction, encoded again so that it reaches memory only through the pointers of `memory`
  // and has `rspStandIn` for RSP.
  std::vector<uint8_t> host;
  std::vector<MemoryUse> memory;  // Two at most, and only the last may write.
  RegisterUse registers;
  std::optional<Register> rspStandIn;
  int32_t stackChange = 0;  // Added to RSP once all else is done.
  Repeat repeat = Repeat::kOnce;
  // A jump goes to this register's value, or else to what it reads, or else to `immediate`.
  std::optional<Register> target;
  uint64_t immediate = 0;  // Also the size of kEnter's frame.
  bool mayTrap = false;    // `host` can raise an exception other than a page fault.
  bool endsBlock = false;
  Refusal refusal{};  // Of kUnsupported.
};

}  // namespace sspsim::engine
