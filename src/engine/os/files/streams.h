#pragma once

#include <functional>
#include <string>
#include <vector>

namespace sspsim::engine {

// Where the guest's input comes from, and where its output may go.
struct Streams {
  // `locate` is also told of a folder's path with this after it, before the guest lists that.
  static constexpr const char* kListed = "//";

  // The host's file descriptors behind the guest's first three; -1 is an empty stream.
  int in = -1, out = 1, error = 2;
  // The host's folders in which it may write.
  std::vector<std::string> folders{};
  // If set, it is told each of the host's paths before the guest first looks there, and returns the
  // path to use. An empty one says that the guest is about to read `in` for the first time.
  std::function<std::string(const std::string&)> locate{};

  // For a run that starts again after a power cut: the same input and files, and no output.
  Streams forRestart() const { return {in, -1, -1, folders, locate}; }
};

}  // namespace sspsim::engine
