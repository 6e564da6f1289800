#include "engine/sim/setup_tap.h"

#include <string_view>

namespace sspsim::engine {
namespace {

uint64_t withBytes(uint64_t digest, const void* bytes, size_t size) {
  return mix(digest + kChecksumSeed) ^
         std::hash<std::string_view>()({static_cast<const char*>(bytes), size});
}

}  // namespace

SetupTap::SetupTap(Services& services, Thread& thread)
    : services_(services),
      thread_(thread),
      space_(services.get<AddressSpace>()),
      clock_(services.get<GuestClock>()) {
  space_.setTap(this);
}

uint64_t SetupTap::digestOf(Services& services, Thread& thread) {
  const Executor& executor = thread.executor();
  std::vector<uint64_t> words{executor.pc(), services.get<GuestClock>().instructions(),
                              raw(services.get<FrontEnd>().level())};
  for (unsigned i = 0; i < kRegisters; ++i) words.push_back(executor.get(generalRegister(i)));
  const FloatState floats = executor.floats();
  uint64_t digest = withBytes(checksum(words.data(), words.size()), &floats, sizeof floats);
  const AddressSpace& space = services.get<AddressSpace>();
  // Some are the kernel's, such as a memfd's, which the guest has yet to touch.
  for (uint64_t frame = 0; frame < space.framesInUse(); ++frame) {
    digest = withBytes(digest, space.bytes(GuestAddr{frame * kPageBytes}), kPageBytes);
  }
  return digest;
}

void SetupTap::detach() {
  if (space_.tap() == this) space_.setTap(nullptr);
}

void SetupTap::wrote(GuestAddr start, uint64_t bytes) {
  written_ = withBytes(written_ + raw(start), space_.bytes(start), bytes);
}

uint64_t SetupTap::takeDigest(uint64_t answer) {
  inCall_ = false;
  return mix(std::exchange(written_, 0)) + answer;
}

void SetupTap::place(const PageFile& file) {
  constexpr uint64_t kFirstHeapPage = kPersistentBase / kPageBytes;
  file.place(0, space_.dramBytes() / kPageBytes, space_.bytes(GuestAddr{0}));
  file.place(kFirstHeapPage, kFirstHeapPage + space_.heapBytes() / kPageBytes,
             space_.bytes(GuestAddr{kPersistentBase}));
}

}  // namespace sspsim::engine
