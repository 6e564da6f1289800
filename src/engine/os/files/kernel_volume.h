#pragma once

#include <map>

#include "engine/base/services.h"
#include "engine/os/files/volume.h"

namespace sspsim::engine {

// /dev, /proc and /sys. They tell of the simulated machine and process, and nothing of the host.
class KernelVolume : public Volume {
 public:
  explicit KernelVolume(Services& services) : services_(services) {}

  std::shared_ptr<OpenFile> open(Thread& thread, const std::string& path, int flags,
                                 mode_t mode) override;

  // For a pipe or another file that has no path.
  uint64_t newInode() { return ++latestInode_; }

 private:
  struct Node {
    mode_t mode;
    std::function<std::shared_ptr<OpenFile>(int flags)> open{};  // Of a device.
    std::function<std::string()> text{};                         // Or what a link says.
    std::shared_ptr<OpenFile> target{};                          // Of a descriptor's link.
  };
  using Tree = std::map<std::string, Node>;  // By path, as it is at this moment.

  Tree tree(int caller);
  std::vector<OpenFolder::Entry> list(const std::string& folder, int caller);
  void addDevices(Tree& tree);
  void addProcess(Tree& tree, int caller);
  FileStatus statusOf(const std::string& path, const Node& node);
  std::shared_ptr<OpenFile> follow(Thread& thread, const std::string& link, const Node& node,
                                   const std::string& rest, int flags, mode_t mode);

  Services& services_;
  std::map<std::string, uint64_t> inodes_;
  uint64_t latestInode_ = 100;  // Above the devices'.
};

}  // namespace sspsim::engine
