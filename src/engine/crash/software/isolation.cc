#include "engine/crash/software/isolation.h"

#include <algorithm>
#include <set>

namespace sspsim::engine {
namespace {

uint64_t lineStart(uint64_t address) { return address / kLineBytes * kLineBytes; }

bool overlap(const Operation& a, const Operation& b) {
  return a.address < b.address + b.size && b.address < a.address + a.size;
}

}  // namespace

void ReadAudit::commit(const Transaction& transaction) {
  for (const Operation& operation : transaction) {
    if (operation.kind == Operation::kAlloc) {
      lines_.erase(lines_.lower_bound(operation.address),
                   lines_.lower_bound(operation.address + operation.size));
    }
    for (uint64_t i = 0; i < operation.bytes.size(); ++i) {
      const uint64_t address = operation.address + i;
      lines_[lineStart(address)][address % kLineBytes] = operation.bytes[i];
    }
  }
}

void ReadAudit::check(uint64_t address, const std::string& found, const Transaction& own) const {
  const uint64_t end = address + found.size();
  std::vector<std::optional<char>> expected(found.size());
  for (auto line = lines_.lower_bound(lineStart(address));
       line != lines_.end() && line->first < end; ++line) {
    const uint64_t last = std::min<uint64_t>(end, line->first + kLineBytes);
    for (uint64_t at = std::max(address, line->first); at < last; ++at) {
      expected[at - address] = line->second[at % kLineBytes];
    }
  }
  for (const Operation& operation : own) {
    if (operation.kind == Operation::kRead) continue;
    const uint64_t last = std::min(end, operation.address + operation.size);
    for (uint64_t at = std::max(address, operation.address); at < last; ++at) {
      expected[at - address] = operation.kind == Operation::kWrite
                                   ? std::optional(operation.bytes[at - operation.address])
                                   : std::nullopt;
    }
  }
  for (size_t i = 0; i < found.size(); ++i) {
    const char wanted = expected[i].value_or(found[i]);
    if (wanted == found[i]) continue;
    throw StaleRead("a stale read: rt_read finds " + hex(static_cast<uint8_t>(found[i])) +
                    " at logical " + hex(address + i) + ", where the last write left " +
                    hex(static_cast<uint8_t>(wanted)));
  }
}

bool changesAnything(const Transaction& transaction) {
  return std::any_of(transaction.begin(), transaction.end(),
                     [](const Operation& operation) { return operation.kind != Operation::kRead; });
}

bool follows(const Transaction& later, const Transaction& earlier) {
  for (const Operation& first : earlier) {
    const auto depends = [&](const Operation& second) {
      if (first.kind == Operation::kWrite) return overlap(first, second);
      return first.address == second.address && first.kind != second.kind &&
             (second.kind == Operation::kAlloc || second.kind == Operation::kFree);
    };
    if (first.kind != Operation::kRead && std::any_of(later.begin(), later.end(), depends)) {
      return true;
    }
  }
  return false;
}

DependentTransactions::DependentTransactions(const Contents& before,
                                             std::vector<const Transaction*> transactions)
    : members_(transactions.size()) {
  std::set<uint64_t> written;
  for (const Transaction* transaction : transactions) {
    for (const Operation& write : *transaction) {
      for (uint64_t i = 0; i < write.bytes.size(); ++i) written.insert(write.address + i);
    }
  }
  addresses_.assign(written.begin(), written.end());
  for (const uint64_t address : addresses_) before_.push_back(before.at(address));

  std::map<uint64_t, uint64_t> sizes;
  for (const auto& [start, block] : before.blocks()) sizes[start] = block.bytes.size();
  std::vector<size_t> lastToChange(addresses_.size());
  for (size_t number = 0; number < members_.size(); ++number) {
    Member& member = members_[number];
    for (const Operation& operation : *transactions[number]) {
      if (operation.kind == Operation::kRead) continue;
      if (operation.kind == Operation::kAlloc) sizes[operation.address] = operation.size;
      const bool writes = operation.kind == Operation::kWrite;
      const uint64_t size = writes ? operation.size : sizes[operation.address];
      const size_t first = indexOf(operation.address), end = indexOf(operation.address + size);
      for (size_t index = first; index < end; ++index) {
        member.leaves[index] =
            writes ? std::optional(operation.bytes[index - first]) : std::nullopt;
        lastToChange[index] = number;
      }
    }
    for (size_t earlier = 0; earlier < number; ++earlier) {
      if (follows(*transactions[number], *transactions[earlier])) member.needs.push_back(earlier);
    }
  }
  for (size_t index = 0; index < addresses_.size(); ++index) {
    members_[lastToChange[index]].finishes.push_back(index);
  }
}

size_t DependentTransactions::indexOf(uint64_t address) const {
  return std::lower_bound(addresses_.begin(), addresses_.end(), address) - addresses_.begin();
}

std::vector<Contents::Range> DependentTransactions::ranges(uint64_t longest) const {
  std::vector<Contents::Range> ranges;
  for (const uint64_t address : addresses_) {
    if (ranges.empty() || ranges.back().address + ranges.back().size != address ||
        ranges.back().size == longest) {
      ranges.push_back({address, 0});
    }
    ++ranges.back().size;
  }
  return ranges;
}

std::optional<std::vector<bool>> DependentTransactions::resolve(const std::string& found) const {
  std::vector<bool> whole;
  return choose(before_, found, whole) ? std::optional(whole) : std::nullopt;
}

// Tries the next member absent, and then whole. A wrong choice soon meets a byte that refutes it.
bool DependentTransactions::choose(const Bytes& bytes, const std::string& found,
                                   std::vector<bool>& whole) const {
  if (whole.size() == members_.size()) return true;
  const Member& member = members_[whole.size()];
  const auto works = [&](const Bytes& after, bool isWhole) {
    const auto matches = [&](size_t i) { return after[i].value_or(found[i]) == found[i]; };
    if (!std::all_of(member.finishes.begin(), member.finishes.end(), matches)) return false;
    whole.push_back(isWhole);
    if (choose(after, found, whole)) return true;
    whole.pop_back();
    return false;
  };
  if (works(bytes, false)) return true;
  const auto isAbsent = [&](size_t earlier) { return !whole[earlier]; };
  if (std::any_of(member.needs.begin(), member.needs.end(), isAbsent)) return false;
  Bytes after = bytes;
  for (const auto& [index, value] : member.leaves) after[index] = value;
  return works(after, true);
}

}  // namespace sspsim::engine
