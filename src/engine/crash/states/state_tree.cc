#include "engine/crash/states/state_tree.h"

#include <algorithm>
#include <numeric>

namespace sspsim::engine {
namespace {

// No search gets as far as the children of a state that leaves so many others waiting.
constexpr size_t kMostWaiting = 20000;

}  // namespace

StateTree::StateTree(const StateSpace& space, Kind kind) : space_(space), kind_(kind) {
  queue_.push({});
}

const std::vector<StateTree::Cell>& StateTree::cellsOf(Line line) {
  std::vector<Cell>& cells = cells_[line];
  if (!cells.empty()) return cells;
  const uint32_t latest = space_.unfenced(line)->stores.back().event;
  for (const unsigned words :
       kind_ == Kind::kByWord ? space_.independentWords(line) : std::vector{0xffU}) {
    std::vector<LineData> versions = space_.versions(line, words, complete_);
    if (kind_ == Kind::kFromNone) std::reverse(versions.begin(), versions.end());
    cells.push_back({line, words, latest, std::move(versions)});
  }
  return cells;
}

State StateTree::next() {
  current_ = queue_.top();
  queue_.pop();
  allowed_.clear();
  State state{kind_ == Kind::kFromNone, {}};
  for (const Narrowing* at = current_.last; at != nullptr; at = at->before) {
    const Cell& cell = *at->cell;
    if (!allowed_.emplace(&cell, &at->versions).second || at->versions.front() == 0) continue;
    LineData data = space_.lineIn(state, cell.line);
    forEachBit(cell.words,
               [&](unsigned word) { data[word] = cell.versions[at->versions.front()][word]; });
    state.lines[cell.line] = data;
  }
  return state;
}

void StateTree::expand(const std::vector<Bytes>& reads) {
  if (queue_.size() > kMostWaiting) {
    complete_ = false;
    return;
  }
  for (const Bytes& read : reads) {
    if (space_.unfenced(read.line) == nullptr) continue;
    for (const Cell& cell : cellsOf(read.line)) {
      if (cell.versions.size() > 1) split(cell, read);
    }
  }
}

// The current node keeps the versions that this read cannot tell from its own.
void StateTree::split(const Cell& cell, const Bytes& read) {
  Versions all;
  const auto allowed = allowed_.find(&cell);
  if (allowed == allowed_.end()) {
    all.resize(cell.versions.size());
    std::iota(all.begin(), all.end(), 0);
  }
  std::vector<Versions> classes;
  FlatMap<uint64_t, size_t> numbers;
  for (const uint16_t version : allowed != allowed_.end() ? *allowed->second : all) {
    size_t& number = numbers[read.digestOf(cell.versions[version]) >> 1];
    if (number == 0) {
      classes.emplace_back();
      number = classes.size();
    }
    classes[number - 1].push_back(version);
  }
  if (classes.size() == 1) return;
  const auto narrow = [&](Versions& versions) {
    return &narrowings_.emplace_back(Narrowing{current_.last, &cell, std::move(versions)});
  };
  for (uint32_t i = 1; i < classes.size(); ++i) {
    // The far end comes first: all of the line's stores lost, or none.
    const uint32_t rank = i + 1 == classes.size() ? 0 : i;
    const auto serial = static_cast<uint32_t>(narrowings_.size());
    queue_.push({current_.depth + 1, rank, cell.latestStore, serial, narrow(classes[i])});
  }
  current_.last = narrow(classes.front());
  allowed_[&cell] = &current_.last->versions;
}

}  // namespace sspsim::engine
