// The text files of /proc and /sys.
#pragma once

#include <string>
#include <vector>

#include "engine/base/services.h"

namespace sspsim::engine {

struct ProcText {
  const char* path;
  std::string (*make)(Services&, int thread);
};

// With absolute paths.
const std::vector<ProcText>& machineTexts();
// Those in the folder of the process, and of each thread.
const std::vector<ProcText>& processTexts();

}  // namespace sspsim::engine
