#include "engine/isa/instruction_set.h"

namespace sspsim::engine {
namespace {

constexpr std::string_view kGeneral =
    "mov lea j* call ret push pop add sub adc sbb and or xor not neg inc dec cmp test movabs movzx "
    "movsx movsxd movnti cmov* set* leave nop sal shl shr sar rol ror rcl rcr shld shrd bt bts btr "
    "btc bsf bsr tzcnt popcnt bswap cbw cwde cdqe cwd cdq cqo clc stc cmc cld std lahf sahf pushf "
    "pushfq popf popfq xchg xadd cmpxchg* imul mul div idiv crc32 adcx adox xlatb enter loop* "
    "lfence sfence mfence pause clflush clflushopt clwb cpuid rdtsc rdtscp syscall xbegin xend "
    "xabort xtest int3 ud0 ud1 ud2 wait fxsave fxsave64 fxrstor fxrstor64";
constexpr std::string_view kGeneralOfV3 =
    "andn bextr blsi blsmsk blsr bzhi lzcnt movbe mulx pdep pext rorx sarx shlx shrx xgetbv xsave "
    "xsave64 xrstor xrstor64";

bool isMmx(unsigned reg) { return reg >= X86_REG_MM0 && reg <= X86_REG_MM7; }

// Segment registers may be read, and hold what they do under Linux.
bool hasOnlyUsersRegisters(const Disassembly& instruction) {
  bool only = true;
  instruction.forEachRegister([&](unsigned reg, unsigned operand) {
    const bool segment = reg == X86_REG_CS || reg == X86_REG_DS || reg == X86_REG_ES ||
                         reg == X86_REG_SS || reg == X86_REG_FS || reg == X86_REG_GS;
    only &= generalRegisterOf(reg) || vectorRegisterOf(reg) || isMmx(reg) ||
            (reg >= X86_REG_ST0 && reg <= X86_REG_ST7) || (segment && operand != 0);
  });
  return only;
}

bool isBeyondV3(const Disassembly& instruction, const Encoding& encoding) {
  constexpr uint32_t kEvex = 0x62;
  return encoding.opcode() == kEvex || instruction.named("gf2p8* permil2* movntss movntsd") ||
         instruction.inGroup({X86_GRP_3DNOW, X86_GRP_FMA4, X86_GRP_XOP, X86_GRP_SSE4A, X86_GRP_SHA,
                              X86_GRP_AVX512});
}

// Forms that no compiler emits, and on some of which Intel's and AMD's processors disagree.
bool isOddlySized(const Disassembly& instruction, const Encoding& encoding) {
  if (instruction.isString()) return encoding.hasPrefix(0x67);
  if (instruction.named("enter") && instruction.x86().operands[1].imm != 0) return true;
  if (!encoding.is16Bit()) return false;
  return instruction.named("j* call ret loop* leave enter xbegin") ||
         (instruction.named("pop") && instruction.x86().operands[0].type == X86_OP_REG &&
          instruction.x86().operands[0].reg == X86_REG_SP);
}

// The manuals reserve these, and Capstone misreads some.
bool hasStrayPrefix(const Disassembly& instruction, const Encoding& encoding) {
  if (instruction.named("lfence sfence mfence")) {
    return encoding.repeatPrefix() != 0 || encoding.hasPrefix(0x66);
  }
  if (encoding.repeatPrefix() == 0) return false;
  return instruction.named("loop* clflush* clwb") ||
         (encoding.hasPrefix(0x66) && encoding.opcode() > 0xff &&
          !instruction.named("popcnt lzcnt tzcnt crc32"));
}

// Capstone gives some of these the names of the near ones.
bool isFar(const Disassembly& instruction, const Encoding& encoding) {
  return encoding.opcode() == 0xff && (instruction.x86().modrm >> 3 & 7) % 2 == 1 &&
         instruction.named("call jmp");
}

}  // namespace

bool mayBeLocked(const Disassembly& instruction) {
  return instruction.memory() == instruction.x86().operands &&
         instruction.named(
             "add adc sub sbb and or xor inc dec neg not btc btr bts xadd xchg cmpxchg*");
}

bool isHint(const Encoding& encoding) {
  return encoding.opcode() == 0x0f0d || encoding.opcode() >> 3 == 0x0f18 >> 3;
}

bool isVector(const Disassembly& instruction) {
  bool vector = instruction.named("cvt* emms zeroupper zeroall ldmxcsr stmxcsr");
  instruction.forEachRegister(
      [&](unsigned reg, unsigned /*operand*/) { vector |= vectorRegisterOf(reg) || isMmx(reg); });
  return vector;
}

const char* reasonToRefuse(const Disassembly& instruction, const Encoding& encoding,
                           bool hostHasV3) {
  if (isHint(encoding)) return nullptr;
  const bool general = instruction.named(kGeneral), ofV3 = instruction.named(kGeneralOfV3);
  const bool known =
      general || ofV3 || instruction.isString() || instruction.isX87() || isVector(instruction);
  if (!known || !hasOnlyUsersRegisters(instruction) || isBeyondV3(instruction, encoding)) {
    return "the simulated processor stops at -march=x86-64-v3, in user mode";
  }
  if (isOddlySized(instruction, encoding) || isFar(instruction, encoding) ||
      hasStrayPrefix(instruction, encoding)) {
    return "the simulated processor lacks this form of it";
  }
  if (!hostHasV3 && (ofV3 || encoding.isVex())) {
    return "it needs x86-64-v3, and this computer's processor lacks that; use a newer one, or "
           "build "
           "the "
           "program with -march=x86-64-v2";
  }
  return nullptr;
}

}  // namespace sspsim::engine
