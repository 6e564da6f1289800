// What crash search asks of a runtime that isolates transactions itself. Its transactions are
// serializable in the order of their rt_commit calls, and several that depend on each other may be
// in doubt at once.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "engine/crash/software/contents.h"
#include "persist/errors.h"
#include "persist/types.h"

namespace sspsim::engine {

struct StaleRead : CheckFailed {
  using CheckFailed::CheckFailed;
};

// The newest committed value of each byte that this run has written.
class ReadAudit {
 public:
  void commit(const Transaction& transaction);
  // Throws StaleRead unless those are the bytes there, after the reader's own operations.
  void check(uint64_t address, const std::string& found, const Transaction& own) const;

 private:
  std::map<uint64_t, std::array<std::optional<char>, kLineBytes>> lines_;  // By address.
};

bool changesAnything(const Transaction& transaction);
// Whether `later` has read or overwritten what `earlier` wrote, or reused what it freed. It cannot
// then survive a cut without it.
bool follows(const Transaction& later, const Transaction& earlier);

// Transactions in doubt that follow one another, so that no single byte shows which survived.
class DependentTransactions {
 public:
  // They come in order of commit.
  DependentTransactions(const Contents& before, std::vector<const Transaction*> transactions);

  // What they write, in order of address.
  std::vector<Contents::Range> ranges(uint64_t longest) const;
  // Given the bytes of those ranges, which transactions are whole. Empty if no choice explains
  // them.
  std::optional<std::vector<bool>> resolve(const std::string& found) const;

 private:
  using Bytes = std::vector<std::optional<char>>;  // For each address; empty where any will do.
  struct Member {
    std::map<size_t, std::optional<char>> leaves;  // By index of address.
    std::vector<size_t> needs;                     // Earlier members.
    std::vector<size_t> finishes;                  // Addresses that no later member changes.
  };

  size_t indexOf(uint64_t address) const;
  bool choose(const Bytes& bytes, const std::string& found, std::vector<bool>& whole) const;

  std::vector<uint64_t> addresses_;
  Bytes before_;
  std::vector<Member> members_;
};

}  // namespace sspsim::engine
