#pragma once

#include <memory>
#include <vector>

#include "persist/types.h"

namespace sspsim {

// Bytes that are zero until written, and take host memory only for the pages that were.
class LineStore {
 public:
  using PageData = std::array<LineData, kPageLines>;

  const LineData& read(uint64_t offset) const {
    static constexpr LineData kZero{};
    const PageData* data = find(offset / kPageBytes);
    return data != nullptr ? (*data)[offset % kPageBytes / kLineBytes] : kZero;
  }

  LineData& at(uint64_t offset) {
    return page(offset / kPageBytes)[offset % kPageBytes / kLineBytes];
  }

  const PageData* find(uint64_t number) const {
    const uint64_t group = number / kGroupPages;
    if (group >= groups_.size() || !groups_[group]) return nullptr;
    return groups_[group]->pages[number % kGroupPages];
  }

  // A borrowed page is copied first.
  PageData& page(uint64_t number) {
    Group& group = groupOf(number);
    const PageData*& data = group.pages[number % kGroupPages];
    std::unique_ptr<PageData>& own = group.own[number % kGroupPages];
    if (!own)
      own = data != nullptr ? std::make_unique<PageData>(*data) : std::make_unique<PageData>();
    data = own.get();
    return *own;
  }

  // The page reads as these bytes, which stay where they are, until it is written.
  void borrow(uint64_t number, const PageData& data) {
    Group& group = groupOf(number);
    group.pages[number % kGroupPages] = &data;
    group.own[number % kGroupPages].reset();
  }
  void keepAlive(std::shared_ptr<void> lender) { lender_ = std::move(lender); }

  // In order of page number.
  template <typename Visit>
  void forEachPage(Visit visit) const {
    for (uint64_t group = 0; group < groups_.size(); ++group) {
      if (!groups_[group]) continue;
      for (uint64_t i = 0; i < kGroupPages; ++i) {
        if (const PageData* data = groups_[group]->pages[i]) visit(group * kGroupPages + i, *data);
      }
    }
  }

  LineStore copy() const {
    LineStore other;
    forEachPage([&](uint64_t number, const PageData& data) { other.page(number) = data; });
    return other;
  }

  // A copy that borrows every page that is not all zeros.
  LineStore view() const {
    static constexpr PageData kZeros{};
    LineStore other;
    forEachPage([&](uint64_t number, const PageData& data) {
      if (std::memcmp(&data, &kZeros, kPageBytes) != 0) other.borrow(number, data);
    });
    return other;
  }

 private:
  static constexpr uint64_t kGroupPages = 512;
  struct Group {
    std::array<const PageData*, kGroupPages> pages{};
    std::array<std::unique_ptr<PageData>, kGroupPages> own;
  };

  Group& groupOf(uint64_t number) {
    const uint64_t group = number / kGroupPages;
    if (group >= groups_.size()) groups_.resize(group + 1);
    if (!groups_[group]) groups_[group] = std::make_unique<Group>();
    return *groups_[group];
  }

  std::vector<std::unique_ptr<Group>> groups_;
  std::shared_ptr<void> lender_;
};

}  // namespace sspsim
