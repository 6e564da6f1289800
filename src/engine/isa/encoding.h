#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "engine/isa/registers.h"

namespace sspsim::engine {

// One valid instruction's bytes, split into their fields so that its operands can be changed.
class Encoding {
 public:
  Encoding(const uint8_t* bytes, size_t size);

  std::vector<uint8_t> bytes() const;
  bool hasPrefix(uint8_t prefix) const;
  bool isVex() const { return !vex_.empty(); }
  // The operand-size prefix is in force.
  bool is16Bit() const { return hasPrefix(0x66) && (rex_ & kRexW) == 0; }
  // With any escape bytes, as in 0x0f1f. A VEX encoding's is above 0xc400.
  uint32_t opcode() const;
  // Of an instruction whose opcode's last bit tells a byte from the wider sizes.
  uint16_t operandBytes() const;
  // The base that is added to its address, if any.
  std::optional<Register> segment() const;
  // 0xf2, 0xf3 or zero.
  uint8_t repeatPrefix() const { return lastOf(0xf2, 0xf3); }

  void dropPrefixes(std::initializer_list<uint8_t> prefixes);
  // Makes the memory operand [pointer], which must be one of the first eight registers but RSP. A
  // gather keeps its vector of indices, unscaled.
  void addressBy(Register pointer, bool gathers);
  // One copy for each field that has RSP's number, with that of `other` there. Only a disassembler
  // can say which of those fields name a general register.
  std::vector<Encoding> renamingsOfRsp(Register other) const;

 private:
  static constexpr uint8_t kRexW = 8;

  uint8_t lastOf(uint8_t one, uint8_t other) const;

  std::vector<uint8_t> prefixes_, vex_, opcode_;
  uint8_t rex_ = 0;
  std::vector<uint8_t> operands_;  // From the ModRM byte, if there is one.
};

}  // namespace sspsim::engine
