#pragma once

#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <vector>

#include "engine/isa/registers.h"
#include "persist/types.h"

namespace sspsim::engine {

// Encodes the few instructions that go round the guest's own. Of those that it names, only
// calculate, add and shift change the flags.
class Assembler {
 public:
  using Bytes = std::initializer_list<uint8_t>;
  struct Memory {
    Register base;
    int32_t displacement = 0;
    std::optional<Register> index{};
    uint8_t scale = 1;
  };

  enum class Arithmetic : uint8_t { kAdd = 0, kAnd = 4, kSubtract = 5, kCompare = 7 };

  static constexpr Memory inContext(size_t offset) {
    return {Register::kRsp, static_cast<int32_t>(offset)};
  }

  const std::vector<uint8_t>& code() const { return code_; }
  size_t here() const { return code_.size(); }
  void put(Bytes bytes) { code_.insert(code_.end(), bytes); }
  void put(const std::vector<uint8_t>& bytes) {
    code_.insert(code_.end(), bytes.begin(), bytes.end());
  }

  void load(Register to, Memory from) { put64(0x8b, raw(to), from); }
  void store(Memory to, Register from) { put64(0x89, raw(from), to); }
  void loadAddress(Register to, Memory from) { put64(0x8d, raw(to), from); }
  void loadAddress32(Register to, Memory from) { put({0x8d}, raw(to), from); }
  void loadConstant(Register to, uint64_t value) {
    const bool wide = value >> 32 != 0;
    put({static_cast<uint8_t>(kRex | (wide ? kWide : 0) | raw(to) >> 3),
         static_cast<uint8_t>(0xb8 | (raw(to) & 7))});
    append(value, wide ? 8 : 4);
  }
  // Of one of the first eight registers.
  void keepLastByte(Register reg) {
    put({kRex, 0x0f, 0xb6, static_cast<uint8_t>(0xc0 | raw(reg) * 9)});
  }
  void moveVector(bool stores, unsigned vector, bool wide, Memory memory) {
    const uint8_t movaps = stores ? 0x29 : 0x28;
    if (!wide) return put({0x0f, movaps}, vector, memory);
    put({0xc5, static_cast<uint8_t>(vector < 8 ? 0xfc : 0x7c), movaps});
    putOperand(vector, memory);
  }
  void call(Memory function) { put({0xff}, 2, function); }
  void jump(Memory target) { put({0xff}, 4, target); }
  void storeConstant(Memory to, uint32_t value) {
    put({0xc7}, 0, to);
    append(value, 4);
  }
  // Through the host's stack, so neither may be in the context.
  void copyWord(Memory to, Memory from) {
    put({0xff}, 6, from);
    put({0x8f}, 0, to);
  }
  void calculate(Arithmetic what, Register to, Memory from) {
    put64(raw(what) << 3 | 3, raw(to), from);
  }
  void calculate(Arithmetic what, Register to, uint32_t value) {
    putOnRegister(0x81, raw(what), to);
    append(value, 4);
  }
  void add(Memory to, int32_t amount) {
    put64(0x81, raw(Arithmetic::kAdd), to);
    append(amount, 4);
  }
  // To the right if negative.
  void shift(Register reg, int bits) {
    putOnRegister(0xc1, bits < 0 ? 5 : 4, reg);
    append(std::abs(bits), 1);
  }

  // An instruction of any other opcode. `reg` is the middle field of its ModRM byte.
  void put(Bytes opcode, unsigned reg, Memory memory) {
    if (const uint8_t bits = extensions(reg, memory)) put({static_cast<uint8_t>(kRex | bits)});
    put(opcode);
    putOperand(reg, memory);
  }
  // One that ends in a 32-bit distance. Returns what to give to landHere.
  size_t putForward(Bytes start) {
    put(start);
    append(0, 4);
    return here();
  }
  void landHere(size_t from) {
    const auto distance = static_cast<int32_t>(here() - from);
    std::memcpy(&code_[from - sizeof distance], &distance, sizeof distance);
  }

 private:
  static constexpr uint8_t kRex = 0x40, kWide = 8;

  static uint8_t extensions(unsigned reg, Memory memory) {
    return reg >> 3 << 2 | raw(memory.index.value_or(Register::kRax)) >> 3 << 1 |
           raw(memory.base) >> 3;
  }
  void put64(uint8_t opcode, unsigned reg, Memory memory) {
    put({static_cast<uint8_t>(kRex | kWide | extensions(reg, memory)), opcode});
    putOperand(reg, memory);
  }
  void putOnRegister(uint8_t opcode, unsigned extension, Register reg) {
    put({static_cast<uint8_t>(kRex | kWide | raw(reg) >> 3), opcode,
         static_cast<uint8_t>(0xc0 | extension << 3 | (raw(reg) & 7))});
  }
  // Always with a SIB byte, in which RSP stands for no index.
  void putOperand(unsigned reg, Memory memory) {
    const bool brief = memory.displacement == static_cast<int8_t>(memory.displacement);
    const unsigned index = raw(memory.index.value_or(Register::kRsp)) & 7;
    put({static_cast<uint8_t>((brief ? 0x44 : 0x84) | (reg & 7) << 3),
         static_cast<uint8_t>(__builtin_ctz(memory.scale) << 6 | index << 3 |
                              (raw(memory.base) & 7))});
    append(memory.displacement, brief ? 1 : 4);
  }
  void append(uint64_t value, unsigned bytes) {
    for (unsigned i = 0; i < bytes; ++i) code_.push_back(static_cast<uint8_t>(value >> 8 * i));
  }

  std::vector<uint8_t> code_;
};

}  // namespace sspsim::engine
