#include "engine/isa/cpuid.h"

#include <cpuid.h>

#include <algorithm>
#include <cstddef>

namespace sspsim::engine {
namespace {

constexpr uint32_t kBasicV3 = bit_FMA | bit_MOVBE | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C;
constexpr uint32_t kExtendedV3 = bit_BMI | bit_AVX2 | bit_BMI2;

struct Leaf {
  uint32_t eax, ebx, ecx, edx;
};

// x86-64-v2 or v3, with the cache-line flushes and RTM. It does not claim fast strings, so glibc
// copies with vectors. The vendor is one whose cache sizes glibc reads from two fixed leaves.
Leaf leafOf(uint32_t leaf, uint32_t subleaf, IsaLevel level) {
  const auto ofV3 = [&](uint32_t value) { return level == IsaLevel::kV3 ? value : 0; };
  constexpr uint32_t kStateLeaf = 0xd;
  switch (leaf) {
    case 0:
      return {std::max(7U, ofV3(kStateLeaf)), 0x68747541, 0x444d4163, 0x69746e65};  // AuthenticAMD
    case 1:
      return {0x00100f42, 0x00000800, 0x02982203 | ofV3(kBasicV3), 0x078b8111};
    case 7:
      return {0, subleaf == 0 ? 0x01800800U | ofV3(kExtendedV3) : 0, 0, 0};
    case kStateLeaf:
      if (level != IsaLevel::kV3) return {};
      if (subleaf == 0) return {kStateComponents, sizeof(FloatState), sizeof(FloatState), 0};
      if (subleaf == 2) return {sizeof FloatState::upper, offsetof(FloatState, upper), 0, 0};
      return {};
    case 0x80000000:
      return {0x80000006, 0, 0, 0};
    case 0x80000001:
      return {0, 0, 0x00000001 | ofV3(bit_LZCNT), 0x28100800};
    case 0x80000005:
      return {0, 0, 0x20080140, 0x20080140};  // 32 KiB L1s
    case 0x80000006:
      return {0, 0, 0x01006140, 0x00608140};  // 256 KiB L2, 12 MiB L3
    default:
      return {};
  }
}

}  // namespace

std::string cpuinfoFlags(IsaLevel level) {
  return "fpu tsc cx8 cmov clflush mmx fxsr sse sse2 syscall nx rdtscp lm pni pclmulqdq ssse3 cx16 "
         "sse4_1 sse4_2 popcnt aes lahf_lm rtm clflushopt clwb" +
         std::string(level == IsaLevel::kV3 ? " fma movbe xsave avx f16c abm bmi1 avx2 bmi2" : "");
}

bool hostHasV3() {
  static const bool kHas = [] {
    const auto ask = [](uint32_t number) {
      Leaf leaf{};
      __get_cpuid_count(number, 0, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
      return leaf;
    };
    // The builtin also asks whether the host's kernel saves the wide registers.
    return (~ask(1).ecx & kBasicV3) == 0 && (~ask(7).ebx & kExtendedV3) == 0 &&
           (ask(0x80000001).ecx & bit_LZCNT) != 0 && __builtin_cpu_supports("avx2");
  }();
  return kHas;
}

void executeCpuid(RegisterFile& registers, IsaLevel level) {
  const Leaf leaf = leafOf(registers.get(Register::kRax), registers.get(Register::kRcx), level);
  registers.set(Register::kRax, leaf.eax);
  registers.set(Register::kRbx, leaf.ebx);
  registers.set(Register::kRcx, leaf.ecx);
  registers.set(Register::kRdx, leaf.edx);
}

}  // namespace sspsim::engine
