// The reference model of a software design: what a program has put in its pool, by logical address.
// It hears only the program's calls, and knows nothing of any runtime.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sspsim::engine {

struct Operation {
  enum Kind : uint8_t { kWrite, kAlloc, kFree, kRead };
  Kind kind;
  uint64_t address, size;
  std::string bytes;  // Of a write.
};
using Transaction = std::vector<Operation>;

class Contents {
 public:
  struct Range {
    uint64_t address, size;
  };
  struct Byte {
    uint64_t address;
    char value;
  };
  struct Block {
    std::string bytes;
    std::vector<bool> known;  // A new block's bytes are not, until they are written.
  };

  void setRoot(Range root);
  const std::optional<Range>& root() const { return root_; }
  const std::map<uint64_t, Block>& blocks() const { return blocks_; }

  // Throws CheckFailed if it was given a block that is in use.
  void apply(const Transaction& transaction);
  // For one that may or may not have happened, with no byte to tell. Neither the blocks that it
  // frees nor those that it allocates are followed any further.
  void applyUnseen(const Transaction& transaction);
  // Besides the root.
  uint64_t mostBlocksInUse() const { return blocks_.size() - (root_ ? 1 : 0) + unseenBlocks_; }
  // The start of a block that shares a byte with the range.
  std::optional<uint64_t> overlap(Range range) const;
  // Empty if the byte is in no block, or has not been written.
  std::optional<char> at(uint64_t address) const;
  // A byte, with its new value, that shows whether the transaction has happened.
  std::optional<Byte> distinguishingByte(const Transaction& transaction) const;

 private:
  std::optional<Range> root_;
  std::map<uint64_t, Block> blocks_;
  uint64_t unseenBlocks_ = 0;
};

}  // namespace sspsim::engine
