#pragma once

#include "engine/os/loader/program.h"

namespace sspsim::engine {

enum class PointsToDram {
  kNo,
  // Into a global or one of malloc's blocks, at an address so low that a number or a few letters
  // may equal it.
  kPerhaps,
  kYes,
};

// Judges a word that the program has just stored.
PointsToDram pointsToDram(const Program& program, uint64_t value);

}  // namespace sspsim::engine
