#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "persist/types.h"

namespace sspsim {

// An open-addressed map for the per-line tables on the data path, where std::unordered_map's
// allocation per entry would dominate. Inserting or erasing moves other entries.
template <typename Key, typename Value>
class FlatMap {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  const Value* find(Key key) const {
    const Cell& cell = cells_[probe(raw(key))];
    return cell.key == kEmpty ? nullptr : &cell.value;
  }
  Value* find(Key key) { return const_cast<Value*>(std::as_const(*this).find(key)); }

  void prefetch(Key key) const { __builtin_prefetch(&cells_[home(raw(key))]); }

  Value& operator[](Key key) {
    if (2 * size_ >= cells_.size()) grow();
    Cell& cell = cells_[probe(raw(key))];
    if (cell.key == kEmpty) {
      cell.key = raw(key);
      ++size_;
    }
    return cell.value;
  }

  void erase(Key key) {
    size_t hole = probe(raw(key));
    if (cells_[hole].key == kEmpty) return;
    --size_;
    for (size_t at = next(hole); cells_[at].key != kEmpty; at = next(at)) {
      if (((at - home(cells_[at].key)) & mask_) >= ((at - hole) & mask_)) {
        cells_[hole] = std::move(cells_[at]);
        hole = at;
      }
    }
    cells_[hole] = Cell{};
  }

  void clear() {
    if (size_ != 0) *this = FlatMap();
  }

  template <typename Visit>
  void forEach(Visit visit) const {
    for (const Cell& cell : cells_) {
      if (cell.key != kEmpty) visit(Key{cell.key}, cell.value);
    }
  }

 private:
  static constexpr uint64_t kEmpty = ~uint64_t{0};
  struct Cell {
    uint64_t key = kEmpty;
    Value value{};
  };

  size_t home(uint64_t key) const { return (key * 0x9e3779b97f4a7c15 >> 32) & mask_; }
  size_t next(size_t at) const { return (at + 1) & mask_; }

  size_t probe(uint64_t key) const {
    size_t at = home(key);
    while (cells_[at].key != key && cells_[at].key != kEmpty) at = next(at);
    return at;
  }

  void grow() {
    std::vector<Cell> old(2 * cells_.size());
    old.swap(cells_);
    mask_ = cells_.size() - 1;
    for (Cell& cell : old) {
      if (cell.key != kEmpty) cells_[probe(cell.key)] = std::move(cell);
    }
  }

  std::vector<Cell> cells_ = std::vector<Cell>(16);
  size_t mask_ = 15;
  size_t size_ = 0;
};

}  // namespace sspsim
