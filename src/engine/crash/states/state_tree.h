#pragma once

#include <deque>
#include <map>
#include <queue>
#include <vector>

#include "engine/crash/states/state_space.h"

namespace sspsim::engine {

// The states of one point that a restart can tell apart, found as Jaaru finds them (Gorjiara, Xu
// and Demsky, ASPLOS 2021). It starts from one state. Each read of that state's restart which could
// have met other bytes gives a child, which agrees with it in all earlier reads. States with fewer
// such changes come first, and among those the ones that change recent stores.
class StateTree {
 public:
  enum class Kind : uint8_t {
    kFromNone,  // It starts with every unfenced store lost.
    kFromAll,   // With none lost.
    kByWord,    // The same, and words that are not ordered vary apart.
  };

  StateTree(const StateSpace& space, Kind kind);

  bool empty() const { return queue_.empty(); }
  State next();
  // Adds the children of the latest state.
  void expand(const std::vector<Bytes>& reads);
  // Whether it has had to leave states out.
  bool complete() const { return complete_; }

 private:
  // Some words of a line, whose stores survive in order.
  struct Cell {
    Line line;
    unsigned words;
    uint32_t latestStore;
    std::vector<LineData> versions;  // The first is the one that the tree starts from.
  };
  using Versions = std::vector<uint16_t>;
  // A cell has one of these versions. With the narrowings before it, it is a set of states.
  struct Narrowing {
    const Narrowing* before;
    const Cell* cell;
    Versions versions;
  };
  struct Node {
    bool operator<(const Node& other) const {
      return std::tie(other.depth, other.rank, recency, other.serial) <
             std::tie(depth, rank, other.recency, serial);
    }

    uint32_t depth, rank, recency, serial;
    const Narrowing* last;
  };

  const std::vector<Cell>& cellsOf(Line line);
  void split(const Cell& cell, const Bytes& read);

  const StateSpace& space_;
  const Kind kind_;
  bool complete_ = true;
  std::map<Line, std::vector<Cell>> cells_;
  std::deque<Narrowing> narrowings_;
  std::priority_queue<Node> queue_;
  Node current_{};
  std::map<const Cell*, const Versions*> allowed_;  // In the current node.
};

}  // namespace sspsim::engine
