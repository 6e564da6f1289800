#include "engine/isa/operands.h"

#include <algorithm>

#include "engine/isa/instruction_set.h"
#include "persist/types.h"

namespace sspsim::engine {
namespace {

using Shape = MemoryUse::Shape;
using Flags = RegisterUse::Flags;

constexpr std::string_view kWholeState = "fxsave* fxrstor* xsave* xrstor*";
constexpr uint16_t kAllVectors = 0xffff;

// General registers that an instruction uses without naming them, where Capstone omits some.
constexpr std::pair<std::string_view, uint16_t> kUnnamed[] = {
    {"cmpxchg xlatb lahf sahf", maskOf(Register::kRax)},
    {"leave", maskOf(Register::kRbp)},
    {"pcmpestr*", maskOf(Register::kRax) | maskOf(Register::kRdx)},
    {"pcmpestri pcmpistri", maskOf(Register::kRcx)},
    {"mulx", maskOf(Register::kRdx)},
};

// Of a first operand in memory. Any other is read and then written.
constexpr std::string_view kOnlyWritten =
    "mov* set* pop fst* fist* fbstp fnst* fnsave fxsave* xsave* stmxcsr pextr* extract* cvtps2ph "
    "maskmov* pmaskmov*";
constexpr std::string_view kOnlyRead = "cmp test bt push mul imul div idiv ldmxcsr f* xrstor*";

Flags flagsOf(const Disassembly& instruction) {
  if (instruction.named("add sub cmp and or xor test neg")) return Flags::kReplaced;
  if (isVector(instruction)) {
    return instruction.named("comi* ucomi* ptest test* pcmpestr* pcmpistr*") ? Flags::kModified
                                                                             : Flags::kUntouched;
  }
  if (instruction.named("mov* lea push pop leave not bswap xchg cdq cdqe cqo cwde")) {
    return Flags::kUntouched;
  }
  return instruction.named("shl shr sar rol ror imul mul div idiv inc dec bt* bsf bsr cmpxchg xadd")
             ? Flags::kModified
             : Flags::kUsed;
}

uint16_t sizeOf(const Disassembly& instruction, const Encoding& encoding) {
  const cs_x86_op& first = instruction.x86().operands[0];
  if (instruction.named("fxsave* fxrstor*")) return sizeof(_libc_fpstate);
  if (instruction.named("fnsave frstor")) return encoding.is16Bit() ? 94 : 108;
  if (instruction.named("fnstenv fldenv")) return encoding.is16Bit() ? 14 : 28;
  if (instruction.named("fnstsw")) return 2;
  if (instruction.named("push pop")) return encoding.is16Bit() ? 2 : kWordBytes;
  if (instruction.named("bsf bsr movbe")) {
    return (first.type == X86_OP_REG ? first : (&first)[1]).size;
  }
  if (instruction.named("comiss")) return 4;
  if (instruction.named("comisd")) return kWordBytes;
  if (instruction.named("punpckl*") && first.size == kWordBytes) return 4;
  return instruction.memory()->size;
}

void describeGather(const Disassembly& instruction, MemoryUse& use) {
  const cs_x86& x86 = instruction.x86();
  const std::string_view name = instruction.name();
  const x86_reg indices = x86.operands[1].mem.index;
  use.shape = Shape::kGather;
  use.elementBytes = name.back() == 's' || instruction.named("pgatherdd pgatherqd") ? 4 : 8;
  use.indexBytes = name[name.find("gather") + 6] == 'd' ? 4 : 8;
  use.indices = vectorRegisterOf(indices).value_or(0);
  use.selector = vectorRegisterOf(x86.operands[2].reg).value_or(0);
  const unsigned count = (indices >= X86_REG_YMM0 ? 32 : 16) / use.indexBytes;
  use.size = std::min<unsigned>(x86.operands[0].size, count * use.elementBytes);
}

// Of an instruction whose memory operand is in a fixed register.
std::optional<MemoryUse> impliedUse(const Disassembly& instruction, const Encoding& encoding) {
  const auto at = [&](Register base) {
    return Address{base, {}, encoding.segment(), 1, encoding.hasPrefix(0x67)};
  };
  if (instruction.named("xlatb")) {
    return MemoryUse{at(Register::kRbx), 1, true, false, false, Register::kRbx, Shape::kTable};
  }
  if (!instruction.named("maskmovdqu maskmovq")) return std::nullopt;
  const cs_x86_op& mask = instruction.x86().operands[1];
  MemoryUse use{at(Register::kRdi), mask.size, false, true, false, Register::kRdi};
  const std::optional<uint8_t> vector = vectorRegisterOf(mask.reg);
  use.shape = vector ? Shape::kMasked : Shape::kMaskedByMmx;
  use.selector = vector.value_or(mask.reg - X86_REG_MM0);
  use.elementBytes = 1;
  return use;
}

}  // namespace

Address addressOf(const Disassembly& instruction, const cs_x86_op& operand) {
  const x86_op_mem& memory = operand.mem;
  const Encoding encoding(instruction.instruction().bytes, instruction.instruction().size);
  const bool relative = memory.base == X86_REG_RIP || memory.base == X86_REG_EIP;
  return {generalRegisterOf(memory.base),
          generalRegisterOf(memory.index),
          instruction.named("lea") ? std::nullopt : encoding.segment(),
          static_cast<uint8_t>(memory.scale),
          encoding.hasPrefix(0x67),
          memory.disp + (relative ? instruction.next() : 0)};
}

RegisterUse registersOf(const Disassembly& instruction, const Encoding& encoding) {
  RegisterUse use;
  const auto add = [&](unsigned reg, bool changed) {
    if (const auto general = generalRegisterOf(reg)) {
      use.general |= maskOf(*general);
      if (changed) use.generalChanged |= maskOf(*general);
    } else if (const auto vector = vectorRegisterOf(reg)) {
      use.vectors |= 1U << *vector;
      if (changed) use.vectorsChanged |= 1U << *vector;
    }
    use.x87 |= reg >= X86_REG_MM0 && reg <= X86_REG_MM7;
  };
  const bool changesAll = instruction.named("xchg xadd mulx gather* pgather* fnstsw");
  instruction.forEachRegister(
      [&](unsigned reg, unsigned operand) { add(reg, operand == 0 || changesAll); });
  const cs_detail& detail = instruction.detail();
  for (unsigned i = 0; i < detail.regs_read_count; ++i) add(detail.regs_read[i], true);
  for (unsigned i = 0; i < detail.regs_write_count; ++i) add(detail.regs_write[i], true);
  for (const auto& [names, registers] : kUnnamed) {
    if (!instruction.named(names)) continue;
    use.general |= registers;
    use.generalChanged |= registers;
  }
  if (instruction.named("blendv* pblendvb") && !encoding.isVex()) add(X86_REG_XMM0, false);
  if (instruction.named("pcmpestrm pcmpistrm")) add(X86_REG_XMM0, true);
  if (const auto implied = impliedUse(instruction, encoding)) {
    use.general &= ~maskOf(implied->pointer);
  }
  if (instruction.named("xsave* xrstor*")) use.general = 0;  // The front end gives it its mask.
  use.general &= ~maskOf(Register::kRsp);
  use.generalChanged &= use.general;

  const bool whole = instruction.named(kWholeState);
  if (whole || instruction.named("zeroupper zeroall")) {
    use.vectors = use.vectorsChanged = kAllVectors;
  }
  use.wideVectors = encoding.isVex() || instruction.named("xsave* xrstor*");
  use.flags = flagsOf(instruction);
  use.x87 |= whole || instruction.isX87() || instruction.named("wait emms cvtpi2*");
  use.mxcsr = whole || (isVector(instruction) &&
                        !instruction.named("mov* p* and* or* xor* shuf* unpck* blend* broadcast* "
                                           "insert* extract* zero* lddqu aes*"));
  return use;
}

std::optional<MemoryUse> memoryUseOf(const Disassembly& instruction, const Encoding& encoding) {
  if (auto implied = impliedUse(instruction, encoding)) return implied;
  const cs_x86_op* const operand = instruction.memory();
  if (operand == nullptr) return std::nullopt;
  const cs_x86_op* const operands = instruction.x86().operands;
  MemoryUse use{addressOf(instruction, *operand), sizeOf(instruction, encoding), true};
  if (instruction.named("lea")) use.reads = false;
  if (operand == operands && instruction.named(kOnlyWritten)) {
    use.reads = false;
    use.writes = true;
    use.checksFirst = instruction.named("cvtps2ph") || registersOf(instruction, encoding).x87;
  } else if (instruction.named("xchg") || (operand == operands && !instruction.named(kOnlyRead))) {
    use.writes = use.checksFirst = true;
  }

  if (instruction.named("bt bts btr btc") && operands[1].type == X86_OP_REG) {
    use.shape = Shape::kBitString;
    use.selector = raw(generalRegisterOf(operands[1].reg).value_or(Register::kRax));
  } else if (instruction.named("maskmov* pmaskmov*")) {
    use.shape = Shape::kMasked;
    use.selector = vectorRegisterOf(operands[1].reg).value_or(0);
    use.elementBytes = instruction.named("maskmovps pmaskmovd") ? 4 : 8;
  } else if (instruction.named("gather* pgather*")) {
    describeGather(instruction, use);
  } else if (instruction.named("xsave* xrstor*")) {
    use.shape = Shape::kState;
  }
  return use;
}

}  // namespace sspsim::engine
