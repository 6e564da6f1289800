#include "engine/frontend/unicorn/lazy_flags.h"

#include <array>
#include <string_view>

namespace {

// The latest time that Unicorn went back to the start of an instruction, as it does for its hooks.
struct Rewind {
  void *cpu, *block;
  uint64_t pc, operation;
};
__thread Rewind latest{};

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void __real_restore_state_to_opc_x86_64(void* cpu, void* block, uint64_t* start);
void __wrap_restore_state_to_opc_x86_64(void* cpu, void* block, uint64_t* start) {
  latest = {cpu, block, start[0], start[1]};
  __real_restore_state_to_opc_x86_64(cpu, block, start);
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace sspsim::engine {
namespace {

// Of CCOp, in Unicorn's qemu/target/i386/cpu.h.
enum : uint8_t { kUnknown = 0, kFlags = 1, kFirstSubtract = 14, kLastSubtract = 17, kPopcnt = 50 };
enum Condition : uint8_t { kO, kB, kZ, kBe, kS, kP, kL, kLe };

// Follows gen_prepare_cc, in translate.c beside it.
bool needsAllFlags(Condition condition, uint64_t operation) {
  constexpr uint64_t kClear = kPopcnt - 1;
  switch (condition) {
    case kB:
      return false;
    case kP:
      return true;
    case kO:
      return operation != kClear && operation != kPopcnt;
    case kZ:
    case kS:
      return operation == kUnknown;
    default:
      return operation < kFirstSubtract || operation > kLastSubtract;
  }
}

// Of the instructions that reach memory, setcc may and rcl and rcr do.
bool computesFlagsFirst(const uint8_t* code, uint64_t operation) {
  constexpr std::string_view kPrefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
  while (code[0] >> 4 == 4 || kPrefixes.find(static_cast<char>(code[0])) != kPrefixes.npos) ++code;
  if (code[0] == 0x0f && code[1] >> 4 == 9) {
    return needsAllFlags(static_cast<Condition>(code[1] >> 1 & 7), operation);
  }
  const bool shifts = (code[0] & 0xfe) == 0xc0 || (code[0] & 0xfc) == 0xd0;
  return shifts && (code[1] & 0x30) == 0x10;
}

}  // namespace

void mendFlags(uint64_t pc, const uint8_t* code, bool hooked) {
  if (latest.pc != pc || !(hooked || computesFlagsFirst(code, latest.operation))) return;
  std::array<uint64_t, 2> start{pc, kFlags};
  __real_restore_state_to_opc_x86_64(latest.cpu, latest.block, start.data());
}

}  // namespace sspsim::engine
