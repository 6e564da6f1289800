#pragma once

#include <algorithm>
#include <vector>

#include "persist/types.h"

namespace sspsim::engine {

// Page numbers, as a bitmap that is as long as the highest needs.
class PageSet {
 public:
  size_t size() const { return size_; }
  bool contains(uint64_t page) const {
    return page / 64 < words_.size() && (words_[page / 64] >> page % 64 & 1) != 0;
  }
  void insert(uint64_t page) {
    if (contains(page)) return;
    if (page / 64 >= words_.size()) words_.resize(page / 64 + 1);
    words_[page / 64] |= uint64_t{1} << page % 64;
    ++size_;
  }
  // Whether it has any from `first` up to `end`, which are multiples of 64.
  bool any(uint64_t first, uint64_t end) const {
    for (uint64_t word = first / 64; word < std::min<uint64_t>(end / 64, words_.size()); ++word) {
      if (words_[word] != 0) return true;
    }
    return false;
  }
  // One more than the highest.
  uint64_t end() const {
    return words_.empty() ? 0 : words_.size() * 64 - __builtin_clzll(words_.back());
  }
  // In order, those from `first` up to `end`.
  template <typename Visit>
  void forEach(Visit visit, uint64_t first = 0, uint64_t end = ~uint64_t{0}) const {
    for (uint64_t word = first / 64; word < words_.size() && word * 64 < end; ++word) {
      forEachBit(words_[word], [&](unsigned bit) {
        if (word * 64 + bit - first < end - first) visit(word * 64 + bit);
      });
    }
  }

 private:
  std::vector<uint64_t> words_;
  size_t size_ = 0;
};

}  // namespace sspsim::engine
