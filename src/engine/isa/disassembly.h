#pragma once

#include <capstone/capstone.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "engine/isa/registers.h"

namespace sspsim::engine {

// Whether a mnemonic is among names that are parted by spaces. A name that ends in * stands for all
// that start with it.
bool isNamed(std::string_view mnemonic, std::string_view names);
// The whole register that one of Capstone's is part of, if it is of that kind.
std::optional<Register> generalRegisterOf(unsigned reg);
std::optional<uint8_t> vectorRegisterOf(unsigned reg);

// What Capstone says of the instruction that it read last.
class Disassembly {
 public:
  Disassembly();
  Disassembly(const Disassembly&) = delete;
  Disassembly& operator=(const Disassembly&) = delete;
  ~Disassembly();

  // False if the bytes are no instruction that it knows.
  bool read(uint64_t pc, const uint8_t* bytes, size_t size);

  const cs_insn& instruction() const { return *instruction_; }
  const cs_detail& detail() const { return *instruction_->detail; }
  const cs_x86& x86() const { return detail().x86; }
  uint64_t next() const { return instruction_->address + instruction_->size; }
  std::string text() const;
  // The mnemonic without prefixes, and without the v of a VEX encoding.
  std::string_view name() const { return name_; }
  bool named(std::string_view names) const { return isNamed(name_, names); }
  bool is(std::initializer_list<x86_insn> ids) const;
  bool inGroup(std::initializer_list<unsigned> groups) const;
  bool isString() const;
  bool isX87() const;
  // The first memory operand, or null.
  const cs_x86_op* memory() const;

  // Calls visit(register, operand's index) for each operand that is a register.
  template <typename Visit>
  void forEachRegister(Visit visit) const {
    for (unsigned i = 0; i < x86().op_count; ++i) {
      if (x86().operands[i].type == X86_OP_REG) visit(x86().operands[i].reg, i);
    }
  }

 private:
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
  std::string_view name_;
  uint32_t opcode_ = 0;
};

}  // namespace sspsim::engine
