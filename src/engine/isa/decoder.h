#pragma once

#include <cstddef>
#include <memory>

#include "engine/core/block.h"
#include "engine/isa/form.h"

namespace sspsim::engine {

class Disassembly;

// Turns x86-64 bytes into a block: its micro-ops for the timing, and its forms for the front end.
class Decoder {
 public:
  static constexpr size_t kLongestInstruction = 15;

  struct Code {
    uint64_t pc;
    const uint8_t* bytes;  // kLongestInstruction more than `size` can be read.
    size_t size;
    size_t starts;        // No instruction of the block starts this far in.
    bool mayBeRewritten;  // Then a store ends the block, since it may change the next instruction.
  };
  struct Decoded {
    Block block;
    std::vector<Form> forms;  // Empty if even the first instruction runs past the code.
  };

  explicit Decoder(bool hostHasV3);
  ~Decoder();

  Decoded decode(const Code& code) const;

 private:
  const bool hostHasV3_;
  const std::unique_ptr<Disassembly> instruction_, spare_;
};

}  // namespace sspsim::engine
