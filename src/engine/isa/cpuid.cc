#include "engine/isa/cpuid.h"

namespace sspsim::engine {
namespace {

struct Leaf {
  uint32_t eax, ebx, ecx, edx;
};

// A plain x86-64-v2 processor with the cache-line flushes and RTM. It does not claim fast strings,
// so glibc copies with SSE. The vendor is one whose cache sizes glibc reads from two fixed leaves.
Leaf leafOf(uint32_t leaf, uint32_t subleaf) {
  switch (leaf) {
    case 0:
      return {7, 0x68747541, 0x444d4163, 0x69746e65};  // "AuthenticAMD"
    case 1:
      return {0x00100f42, 0x00000800, 0x02982203, 0x078b8111};
    case 7:
      return {0, subleaf == 0 ? 0x01800800U : 0, 0, 0};
    case 0x80000000:
      return {0x80000006, 0, 0, 0};
    case 0x80000001:
      return {0, 0, 0x00000001, 0x28100800};
    case 0x80000005:
      return {0, 0, 0x20080140, 0x20080140};  // 32 KiB L1s
    case 0x80000006:
      return {0, 0, 0x01006140, 0x00608140};  // 256 KiB L2, 12 MiB L3
    default:
      return {};
  }
}

}  // namespace

void executeCpuid(RegisterFile& registers) {
  const Leaf leaf = leafOf(registers.get(Register::kRax), registers.get(Register::kRcx));
  registers.set(Register::kRax, leaf.eax);
  registers.set(Register::kRbx, leaf.ebx);
  registers.set(Register::kRcx, leaf.ecx);
  registers.set(Register::kRdx, leaf.edx);
}

}  // namespace sspsim::engine
