#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "persist/flat_map.h"
#include "persist/power_cut.h"

namespace sspsim::engine {

// The points after `first`, up to `last`.
inline std::vector<uint64_t> pointsBetween(uint64_t first, uint64_t last) {
  std::vector<uint64_t> points(last - first);
  std::iota(points.begin(), points.end(), first + 1);
  return points;
}

// One from each of `wanted` equal parts; or all, if there are no more than that.
inline std::vector<uint64_t> spreadEvenly(std::vector<uint64_t> points, uint64_t wanted,
                                          Random& random) {
  if (wanted >= points.size()) return points;
  std::vector<uint64_t> chosen;
  for (uint64_t part = 0; part < wanted; ++part) {
    const size_t first = part * points.size() / wanted, end = (part + 1) * points.size() / wanted;
    chosen.push_back(points[first + random.below(end - first)]);
  }
  return chosen;
}

// In order. Up to half are one for each site, the rarest first, so that code which runs seldom is
// cut too. The rest are spread evenly over the run.
template <typename SiteOf>
std::vector<uint64_t> spreadOverSites(std::vector<uint64_t> points, uint64_t wanted, Random& random,
                                      SiteOf siteOf) {
  if (wanted >= points.size()) return points;
  struct Site {
    uint64_t points = 0, chosen = 0;
  };
  FlatMap<uint64_t, Site> sites;
  for (const uint64_t point : points) {
    Site& site = sites[siteOf(point)];
    if (random.below(++site.points) == 0) site.chosen = point;
  }
  std::vector<std::array<uint64_t, 3>> ranked;
  sites.forEach([&](uint64_t, const Site& site) {
    ranked.push_back({site.points, random.next(), site.chosen});
  });
  std::sort(ranked.begin(), ranked.end());
  std::vector<uint64_t> chosen;
  for (size_t i = 0; i < std::min<size_t>(ranked.size(), wanted / 2); ++i) {
    chosen.push_back(ranked[i].back());
  }
  std::sort(chosen.begin(), chosen.end());
  std::vector<uint64_t> others;
  std::set_difference(points.begin(), points.end(), chosen.begin(), chosen.end(),
                      std::back_inserter(others));
  others = spreadEvenly(std::move(others), wanted - chosen.size(), random);
  points.resize(wanted);
  std::merge(chosen.begin(), chosen.end(), others.begin(), others.end(), points.begin());
  return points;
}

}  // namespace sspsim::engine
