#include "engine/isa/disassembly.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "engine/isa/encoding.h"

namespace sspsim::engine {
namespace {

// In the order of their encodings: 64, 32, 16 and 8 bits, then the high byte.
constexpr x86_reg kGprs[16][5] = {
    {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
    {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
    {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
    {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
    {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
    {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
    {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B},
};

}  // namespace

bool isNamed(std::string_view mnemonic, std::string_view names) {
  if (mnemonic.empty()) return false;
  for (size_t at = names.find(mnemonic.front()); at != std::string_view::npos;
       at = names.find(mnemonic.front(), at + 1)) {
    if (at != 0 && names[at - 1] != ' ') continue;
    size_t same = 1;
    while (at + same < names.size() && same < mnemonic.size() && names[at + same] == mnemonic[same])
      ++same;
    const char next = at + same < names.size() ? names[at + same] : ' ';
    if (next == '*' || (next == ' ' && same == mnemonic.size())) return true;
  }
  return false;
}

std::optional<Register> generalRegisterOf(unsigned reg) {
  static const auto kByName = [] {
    std::array<std::optional<Register>, X86_REG_ENDING> table{};
    for (unsigned number = 0; number < kGeneralRegisters; ++number) {
      for (const x86_reg name : kGprs[number]) table[name] = generalRegister(number);
    }
    table[X86_REG_INVALID].reset();
    return table;
  }();
  return kByName.at(reg);
}

std::optional<uint8_t> vectorRegisterOf(unsigned reg) {
  for (const unsigned first : {X86_REG_XMM0, X86_REG_YMM0}) {
    if (reg - first < kVectorRegisters) return reg - first;
  }
  return std::nullopt;
}

Disassembly::Disassembly() {
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle_) != CS_ERR_OK) {
    throw std::runtime_error("Capstone has no x86-64 support");
  }
  cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
  instruction_ = cs_malloc(handle_);
}

Disassembly::~Disassembly() {
  cs_free(instruction_, 1);
  cs_close(&handle_);
}

bool Disassembly::read(uint64_t pc, const uint8_t* bytes, size_t size) {
  if (!cs_disasm_iter(handle_, &bytes, &size, &pc, instruction_)) return false;
  const Encoding encoding(instruction_->bytes, instruction_->size);
  opcode_ = encoding.opcode();
  name_ = instruction_->mnemonic;
  name_.remove_prefix(name_.rfind(' ') + 1);
  if (encoding.isVex() && name_[0] == 'v') name_.remove_prefix(1);
  return true;
}

std::string Disassembly::text() const {
  const std::string operands = instruction_->op_str;
  return instruction_->mnemonic + (operands.empty() ? "" : " " + operands);
}

bool Disassembly::is(std::initializer_list<x86_insn> ids) const {
  return std::find(ids.begin(), ids.end(), instruction_->id) != ids.end();
}

bool Disassembly::inGroup(std::initializer_list<unsigned> groups) const {
  const uint8_t* const end = detail().groups + detail().groups_count;
  return std::find_first_of(detail().groups, end, groups.begin(), groups.end()) != end;
}

bool Disassembly::isString() const {
  return opcode_ >= 0xa4 && opcode_ <= 0xaf && opcode_ != 0xa8 && opcode_ != 0xa9;
}

bool Disassembly::isX87() const { return opcode_ >= 0xd8 && opcode_ <= 0xdf; }

const cs_x86_op* Disassembly::memory() const {
  const cs_x86_op* const end = x86().operands + x86().op_count;
  const cs_x86_op* found = std::find_if(
      x86().operands, end, [](const cs_x86_op& operand) { return operand.type == X86_OP_MEM; });
  return found != end ? found : nullptr;
}

}  // namespace sspsim::engine
