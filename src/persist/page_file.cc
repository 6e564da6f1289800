#include "persist/page_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "persist/errors.h"

namespace sspsim {
namespace {

using PageData = LineStore::PageData;

constexpr uint64_t kPagesAtOnce = 64, kHighestPage = uint64_t{1} << 29;
// A process may have some 65,000 mappings, so shorter runs are copied.
constexpr uint64_t kLeastMappedPages = 256;

// Each word of a line has a lane of its own, so that the host works on eight at once.
uint64_t checksumOf(const PageData& page, uint64_t sum) {
  LineData lanes{};
  for (const LineData& line : page) {
#pragma GCC unroll 8
    for (unsigned i = 0; i < kLineWords; ++i) {
      lanes[i] = ((lanes[i] << 29 | lanes[i] >> 35) ^ line[i]) * kChecksumSeed;
    }
  }
  return checksum(lanes.data(), lanes.size(), sum);
}

void requireSound(bool sound) {
  if (!sound) throw PageFile::Damaged{false};
}

[[noreturn]] void cannotRead() {
  throw RunFailed(std::string("cannot read a saved heap: ") + std::strerror(errno));
}

}  // namespace

bool PageFile::write(std::FILE* file, uint64_t sum, const LineStore& pages) {
  std::vector<uint64_t> table{0};
  pages.forEachPage([&](uint64_t number, const PageData& /*data*/) {
    if (table[0] == 0 || table[table.size() - 2] + table.back() != number) {
      ++table[0];
      table.insert(table.end(), {number, 0});
    }
    ++table.back();
  });
  const auto offset = static_cast<uint64_t>(ftello(file));
  table.resize((roundUp(offset + table.size() * kWordBytes, kPageBytes) - offset) / kWordBytes);
  std::fwrite(table.data(), kWordBytes, table.size(), file);
  sum = checksum(table.data(), table.size(), sum);

  std::vector<PageData> batch;
  const auto flush = [&] {
    if (std::ferror(file) == 0) std::fwrite(batch.data(), kPageBytes, batch.size(), file);
    batch.clear();
  };
  pages.forEachPage([&](uint64_t /*number*/, const PageData& data) {
    sum = checksumOf(batch.emplace_back(data), sum);
    if (batch.size() == kPagesAtOnce) flush();
  });
  flush();
  std::fwrite(&sum, kWordBytes, 1, file);
  return std::fflush(file) == 0 && std::ferror(file) == 0;
}

PageFile::PageFile(int descriptor, uint64_t offset, uint64_t sum)
    : file_(fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "rb"), std::fclose) {
  struct stat status{};
  if (!file_ || fstat(descriptor, &status) != 0) cannotRead();
  const auto size = static_cast<uint64_t>(status.st_size);
  uint64_t runs = 0;
  read(offset, &runs, kWordBytes);
  requireSound(runs <= kHighestPage);
  start_ = roundUp(offset + kWordBytes + runs * sizeof(Run), kPageBytes);
  if (start_ > size) throw Damaged{true};
  std::vector<uint64_t> table((start_ - offset) / kWordBytes);
  read(offset, table.data(), start_ - offset);
  sum = checksum(table.data(), table.size(), sum);
  for (uint64_t i = 0; i < runs; ++i) {
    const Run run{table[2 * i + 1], table[2 * i + 2]};
    requireSound(run.first >= end() && run.first < kHighestPage && run.count < kHighestPage);
    pages_ += runs_.emplace_back(run).count;
  }

  const uint64_t last = start_ + pages_ * kPageBytes;
  if (last + kWordBytes != size) throw Damaged{last + kWordBytes > size};
  std::vector<PageData> batch;
  for (uint64_t done = 0; done < pages_; done += batch.size()) {
    batch.resize(std::min(kPagesAtOnce, pages_ - done));
    read(start_ + done * kPageBytes, batch.data(), batch.size() * kPageBytes);
    for (const PageData& data : batch) sum = checksumOf(data, sum);
  }
  uint64_t stored = 0;
  read(last, &stored, kWordBytes);
  requireSound(stored == sum);
}

void PageFile::read(uint64_t offset, void* to, uint64_t bytes) const {
  for (uint64_t done = 0; done < bytes;) {
    const ssize_t got = pread(fileno(file_.get()), static_cast<char*>(to) + done, bytes - done,
                              static_cast<off_t>(offset + done));
    if (got == 0) throw Damaged{true};
    if (got < 0 && errno != EINTR) cannotRead();
    done += std::max<ssize_t>(got, 0);
  }
}

void PageFile::place(uint64_t first, uint64_t end, uint8_t* mapping) const {
  uint64_t offset = start_;
  for (const Run& run : runs_) {
    const uint64_t from = std::max(first, run.first), to = std::min(end, run.first + run.count);
    const uint64_t at = offset + (from - run.first) * kPageBytes;
    offset += run.count * kPageBytes;
    if (from >= to) continue;
    uint8_t* const target = mapping + (from - first) * kPageBytes;
    if (to - from < kLeastMappedPages) {
      read(at, target, (to - from) * kPageBytes);
    } else if (mmap(target, (to - from) * kPageBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fileno(file_.get()),
                    static_cast<off_t>(at)) == MAP_FAILED) {
      cannotRead();
    }
  }
}

void PageFile::lendTo(LineStore& store) const {
  if (pages_ == 0) return;
  const uint64_t bytes = pages_ * kPageBytes;
  void* const mapping =
      mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, fileno(file_.get()), static_cast<off_t>(start_));
  if (mapping == MAP_FAILED) cannotRead();
  store.keepAlive(std::shared_ptr<void>(mapping, [bytes](void* start) { munmap(start, bytes); }));
  const auto* page = static_cast<const PageData*>(mapping);
  for (const Run& run : runs_) {
    for (uint64_t i = 0; i < run.count; ++i) store.borrow(run.first + i, *page++);
  }
}

}  // namespace sspsim
