#pragma once

#include "engine/os/loader/program.h"

namespace sspsim::engine {

enum class PointsToDram {
  kNo,
  // These two are addresses so low that a number or a few letters may equal them, at which no
  // variable or block starts. The second is in a page in use, and is aligned or has text.
  kUnlikely,
  kPerhaps,
  kYes,
};

// Judges a word that the program has just stored.
PointsToDram pointsToDram(const Program& program, uint64_t value);

}  // namespace sspsim::engine
