#pragma once

#include <map>
#include <memory>
#include <string>

#include "engine/os/files/dax_files.h"
#include "engine/os/files/file_table.h"
#include "engine/os/files/host_folders.h"
#include "engine/os/files/random_device.h"
#include "engine/os/files/streams.h"
#include "engine/os/files/swap_device.h"

namespace sspsim::engine {

// What the guest's paths lead to: the DAX folder, a few devices, and the host's regular files.
// Calls throw SyscallError.
class FileSystem {
 public:
  FileSystem(Streams streams, RunLoop& runLoop, Dax& dax, const FileGuards& guards,
             SwapDevice& swap, RandomDevice& random);

  // Fills the first three descriptors.
  void openStreams(FileTable& table);
  std::shared_ptr<OpenFile> open(Thread& thread, const std::string& path, int flags);
  FileStatus status(Thread& thread, const std::string& path);
  bool mayChange(const std::string& path) const;
  void remove(Thread& thread, const std::string& path, bool folder);
  void rename(Thread& thread, const std::string& from, const std::string& to);
  void makeFolder(const std::string& path);

  static bool inDaxFolder(const std::string& path);
  // A path that is relative to an open folder, as one that needs none.
  static std::string resolve(const FileTable& table, int folder, const std::string& path);
  // The latest of the host's paths that the guest was not allowed to change, if any.
  const std::string& refused() const { return host_.refused(); }

 private:
  std::shared_ptr<OpenFile> openDax(Thread& thread, const std::string& name, int flags);
  // Streams::locate's answer.
  const std::string& locate(const std::string& path);

  const Streams streams_;
  RunLoop& runLoop_;
  Dax& dax_;
  const FileGuards& guards_;
  SwapDevice& swap_;
  RandomDevice& random_;
  HostFolders host_;
  std::map<std::string, std::string> located_;
};

}  // namespace sspsim::engine
