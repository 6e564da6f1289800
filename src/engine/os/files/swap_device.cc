#include "engine/os/files/swap_device.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

const Parameter kReadLatency{"swap.read_latency",
                             Kind::kTime,
                             80 * kUs,
                             {0, 100000 * kUs},
                             "A read of `/dev/swap`, beyond its transfer. The defaults are round "
                             "figures for NVMe flash."};
const Parameter kWriteLatency{"swap.write_latency",
                              Kind::kTime,
                              20 * kUs,
                              {0, 100000 * kUs},
                              "The same for a write, which the device buffers."};
const Parameter kBandwidth{"swap.bandwidth",
                           Kind::kBytes,
                           2 * kGiB,
                           {kMiB, 1024 * kGiB},
                           "What the device moves in a second, over all requests."};
const Stat kBytesRead{"swap.bytes_read", "bytes", "Read from `/dev/swap`."};
const Stat kBytesWritten{"swap.bytes_written", "bytes", "Written to `/dev/swap`."};

// Calls visit(page, offset in it, bytes done, bytes) for each page's part, and returns the total.
template <typename Visit>
uint64_t forEachPart(uint64_t offset, uint64_t size, Visit visit) {
  size = std::min(size, SwapDevice::kBytes - std::min(offset, SwapDevice::kBytes));
  for (uint64_t done = 0; done < size;) {
    const uint64_t at = offset + done, part = std::min(size - done, kPageBytes - at % kPageBytes);
    visit(at / kPageBytes, at % kPageBytes, done, part);
    done += part;
  }
  return size;
}

class SwapPages : public MappedFile {
 public:
  explicit SwapPages(const LineStore& contents)
      : MappedFile(SwapDevice::kPath), contents_(contents) {}

  uint64_t size() const override { return SwapDevice::kBytes; }
  void readPage(uint64_t offset, uint8_t* page) override {
    for (uint64_t at = 0; at < kPageBytes; at += kLineBytes) {
      std::memcpy(page + at, contents_.read(offset + at).data(), kLineBytes);
    }
  }

 private:
  const LineStore& contents_;
};

}  // namespace

std::shared_ptr<MappedFile> SwapDevice::mapped() const {
  return std::make_shared<SwapPages>(contents_);
}

void SwapDevice::wait(Thread& thread, uint64_t bytes, const Parameter& latency) {
  if (!clock_.timed()) return;
  busyUntil_ = std::max(busyUntil_, thread.now()) +
               static_cast<Cycle>(static_cast<__uint128_t>(bytes) * settings_[kFrequency] /
                                  settings_[kBandwidth]);
  threads_.sleep(thread, busyUntil_ + settings_.cycles(latency));
}

uint64_t SwapDevice::read(Thread& thread, uint64_t offset, uint64_t buffer, uint64_t size) {
  size = forEachPart(offset, size, [&](uint64_t page, uint64_t at, uint64_t done, uint64_t part) {
    thread.memory().copyOut(buffer + done, bytesOf(contents_.page(page)[0]) + at, part);
  });
  clock_.count(kBytesRead, size);
  wait(thread, size, kReadLatency);
  return size;
}

uint64_t SwapDevice::write(Thread& thread, uint64_t offset, uint64_t buffer, uint64_t size) {
  if (offset >= kBytes) throw SyscallError{ENOSPC};
  size = forEachPart(offset, size, [&](uint64_t page, uint64_t at, uint64_t done, uint64_t part) {
    thread.memory().copyIn(bytesOf(contents_.page(page)[0]) + at, buffer + done, part);
  });
  clock_.count(kBytesWritten, size);
  wait(thread, size, kWriteLatency);
  return size;
}

}  // namespace sspsim::engine
