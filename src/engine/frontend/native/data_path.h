#pragma once

#include "engine/frontend/executor.h"
#include "engine/frontend/native/context.h"
#include "engine/frontend/native/page_cache.h"

namespace sspsim::engine {

// Makes any access of any instruction, in pieces of a word or less. All that could fault is
// translated before the first piece is reported, and none is made once `leaving` is set.
class DataPath {
 public:
  DataPath(Context& context, PageCache& pages, ExecutorClient& client, const bool& leaving)
      : context_(context), pages_(pages), client_(client), leaving_(leaving) {}

  // As Helpers::open and Helpers::close.
  const uint8_t* open(const Site& site, uint64_t address);
  void close(const Site& site, uint64_t address);

 private:
  // Bytes of the guest's, and how far into the buffer they go.
  struct Range {
    uint64_t address;
    unsigned offset, size;
  };
  struct Ranges {
    void add(Range range) { all.at(count++) = range; }

    std::array<Range, 16> all;
    unsigned count = 0;
    // The instruction will add this to its pointer, which must therefore lie that much lower.
    uint64_t bias = 0;
  };
  struct Piece {
    void copyTo(uint8_t* to) const;
    void copyFrom(const uint8_t* from) const;

    Access access;
    uint8_t *bytes, *rest;  // `rest` is the host's address of what lies past the first line.
  };

  Ranges rangesOf(const MemoryUse& use, uint64_t address);
  void addSelected(const MemoryUse& use, uint64_t address, Ranges& ranges);
  // Calls visit(piece, bytes in the buffer).
  template <typename Visit>
  void forEachPiece(const Ranges& ranges, unsigned needed, uint8_t* buffer, Visit visit);

  Context& context_;
  PageCache& pages_;
  ExecutorClient& client_;
  const bool& leaving_;
};

}  // namespace sspsim::engine
