#include "engine/os/files/persistent_malloc.h"

namespace sspsim::engine {
namespace {

const Parameter kPersistentMalloc{"os.persistent_malloc",
                                  Kind::kFlag,
                                  0,
                                  {0, 1},
                                  "What `malloc` and `new` give out lies in NVRAM. "
                                  "`--persistent-malloc` sets it."};

constexpr uint32_t kPagesPerLoan = 512;

}  // namespace

PersistentMalloc::PersistentMalloc(const Settings& settings, AddressSpace& space, Dax& dax,
                                   KernelMemory& memory)
    : enabled_(settings[kPersistentMalloc] != 0), space_(space), dax_(dax), memory_(memory) {}

void PersistentMalloc::start(Thread& thread) {
  if (!enabled_ || std::exchange(started_, true)) return;
  if (!dax_.prepareToLend(thread)) {
    throw BadInput(
        "pm_alloc has filled the part of this image that --persistent-malloc needs: raise "
        "nvram.size");
  }
}

GuestAddr PersistentMalloc::takeFrame(bool mustBeBlank) {
  std::vector<GuestAddr>& spare = space_.sparePersistentFrames();
  if (!mustBeBlank && !spare.empty()) {
    const GuestAddr frame = spare.back();
    spare.pop_back();
    return frame;
  }
  while (true) {
    if (unused_.pages == 0) unused_ = dax_.lend(kPagesPerLoan);
    if (unused_.pages == 0) {
      throw GuestError("--persistent-malloc has used up the simulated NVRAM: raise nvram.size");
    }
    --unused_.pages;
    const GuestAddr frame = Dax::pageAt(unused_.first++);
    if (withheld_.count(frame) != 0) continue;
    if (!mustBeBlank || space_.blank(frame)) return frame;
    spare.push_back(frame);
  }
}

std::optional<std::string> PersistentMalloc::fault(Thread& thread, uint64_t address,
                                                   unsigned needed) {
  if ((space_.areaAt(address)->second.protection & needed) != needed) {
    return "the page's protection forbids it";
  }
  // A section that aborted would take the zeros back.
  const GuestAddr frame = takeFrame(thread.inSection());
  memory_.zero(thread, frame, kPageBytes);
  if (!space_.provide(address, frame)) space_.sparePersistentFrames().push_back(frame);
  return std::nullopt;
}

}  // namespace sspsim::engine
