#include "engine/crash/software/contents.h"

#include <algorithm>

#include "persist/errors.h"

namespace sspsim::engine {

void Contents::setRoot(Range root) {
  if (root_) return;
  root_ = root;
  blocks_[root.address] = {std::string(root.size, 0), std::vector(root.size, true)};
}

std::optional<uint64_t> Contents::overlap(Range range) const {
  auto below = blocks_.lower_bound(range.address + std::max<uint64_t>(range.size, 1));
  if (below == blocks_.begin()) return std::nullopt;
  const auto& [start, block] = *--below;
  return start + block.bytes.size() > range.address ? std::optional(start) : std::nullopt;
}

std::optional<char> Contents::at(uint64_t address) const {
  const std::optional<uint64_t> start = overlap({address, 1});
  if (!start) return std::nullopt;
  const Block& block = blocks_.at(*start);
  return block.known[address - *start] ? std::optional(block.bytes[address - *start])
                                       : std::nullopt;
}

void Contents::apply(const Transaction& transaction) {
  for (const Operation& operation : transaction) {
    if (operation.kind == Operation::kRead) continue;
    const std::optional<uint64_t> start = overlap({operation.address, operation.size});
    if (operation.kind == Operation::kFree) {
      blocks_.erase(operation.address);
    } else if (operation.kind == Operation::kAlloc) {
      if (start) {
        throw CheckFailed("rt_alloc gave out " + hex(operation.address) + ", in the block at " +
                          hex(*start) + ", which is in use");
      }
      blocks_[operation.address] = {std::string(operation.size, 0),
                                    std::vector(operation.size, false)};
    } else if (start) {
      Block& block = blocks_.at(*start);
      for (uint64_t i = 0; i < operation.size; ++i) {
        const uint64_t offset = operation.address + i - *start;
        if (offset >= block.bytes.size()) continue;
        block.bytes[offset] = operation.bytes[i];
        block.known[offset] = true;
      }
    }
  }
}

void Contents::applyUnseen(const Transaction& transaction) {
  for (const Operation& operation : transaction) {
    if (operation.kind == Operation::kFree) unseenBlocks_ += blocks_.erase(operation.address);
    if (operation.kind == Operation::kAlloc) ++unseenBlocks_;
  }
}

std::optional<Contents::Byte> Contents::distinguishingByte(const Transaction& transaction) const {
  std::map<uint64_t, char> written;
  std::vector<uint64_t> freed;
  for (const Operation& operation : transaction) {
    if (operation.kind == Operation::kFree) freed.push_back(operation.address);
    for (size_t i = 0; i < operation.bytes.size(); ++i) {
      written[operation.address + i] = operation.bytes[i];
    }
  }
  for (const auto& [address, value] : written) {
    const std::optional<uint64_t> start = overlap({address, 1});
    if (!start || std::find(freed.begin(), freed.end(), *start) != freed.end()) continue;
    const Block& block = blocks_.at(*start);
    if (block.known[address - *start] && block.bytes[address - *start] != value) {
      return Byte{address, value};
    }
  }
  return std::nullopt;
}

}  // namespace sspsim::engine
