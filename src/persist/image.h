// Heap images: NVRAM between runs. docs/reference/formats.md has the format.
#pragma once

#include <string>

#include "persist/design.h"
#include "persist/overlay.h"
#include "persist/page_file.h"

namespace sspsim {

// NVRAM at power-on, after any recovery.
struct Boot {
  LineStore nvram;
  std::shared_ptr<const PageFile> clean;  // If `nvram` is a clean heap that can be mapped.
  // Pages may have moved and the design may have work left, so set-up cannot run untimed.
  bool recovered = false;
  std::vector<Overlay::Step> recoverySteps;
  uint64_t recoveryWrites = 0;
  // The power failed again during recovery: `nvram` is what that left, and nothing can run on it.
  bool cutShort = false;
};

// Loads the image, if the file exists, and recovers it if it was crashed. Recovery's writes are a
// run's first: `crashAt`, unless zero, may fall among them. Throws BadInput, naming the cause, for
// a file that cannot be used.
Boot bootImage(const std::string& path, const DesignInfo& design, const Settings& settings,
               uint64_t crashAt);
Boot bootCrashed(LineStore nvram, const DesignInfo::Parts& design, const Settings& settings,
                 uint64_t crashAt);

// Where an image is written, which is an ImageDraft's path, and the binary whose run saves it.
struct ImageTarget {
  std::string path, binary;
};

// A clean image holds the logical heap, and so suits any design.
void saveCleanImage(const ImageTarget& target, const LineStore& heap);
void saveCrashedImage(const ImageTarget& target, const LineStore& nvram, const DesignInfo& design,
                      const Settings& settings);

extern const Stat kRecoveryCycles, kRecoveryWrites;

}  // namespace sspsim
