#pragma once

#include <cstddef>

#include "engine/core/block.h"

struct cs_insn;

namespace sspsim::engine {

// Turns x86-64 bytes into micro-ops, with Capstone.
class Decoder {
 public:
  Decoder();
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder();

  // Decodes the instructions that start in the first `size` of the `readable` bytes.
  Block decode(uint64_t pc, const uint8_t* bytes, size_t size, size_t readable) const;

 private:
  size_t handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

}  // namespace sspsim::engine
