#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <string>

#include "persist/errors.h"
#include "persist/types.h"

namespace sspsim::engine {

// An array of zeros that takes host memory only for the pages that are written.
template <typename T>
class LazyArray {
 public:
  explicit LazyArray(size_t count) : bytes_(count * sizeof(T)) {
    void* memory = mmap(nullptr, mapped(), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
      throw BadInput("this computer refused " + std::to_string(bytes_ >> 20) +
                     " MiB of address space: lower dram.size and nvram.size, or raise ulimit -v");
    }
    data_ = static_cast<T*>(memory);
  }
  LazyArray(const LazyArray&) = delete;
  LazyArray& operator=(const LazyArray&) = delete;
  ~LazyArray() { munmap(data_, mapped()); }

  // For one that is used all over, which the host then reaches with fewer misses in its TLB.
  void useHugePages() {
    if (mapped() >= kHugePage) madvise(data_, mapped(), MADV_HUGEPAGE);
  }

  T* data() const { return data_; }
  T& operator[](size_t index) const { return data_[index]; }
  size_t bytes() const { return bytes_; }

 private:
  static constexpr size_t kHugePage = 2 << 20;

  // Linux aligns a mapping for huge pages if it is a whole number of them.
  size_t mapped() const { return bytes_ < kHugePage / 2 ? bytes_ : roundUp(bytes_, kHugePage); }

  size_t bytes_;
  T* data_;
};

}  // namespace sspsim::engine
