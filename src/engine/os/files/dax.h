#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "engine/os/files/open_file.h"
#include "engine/os/paging/kernel_memory.h"
#include "engine/os/remarks.h"
#include "engine/os/threads/spin_lock.h"

namespace sspsim::engine {

// The files of the DAX folder. Their bytes and their table are pages of the logical heap, so images
// hold them, and each change commits by writing one word, which a power cut cannot tear.
// docs/reference/formats.md has the format. Calls throw SyscallError.
class Dax {
 public:
  static constexpr size_t kMostFiles = 128, kMostExtents = 24, kNameBytes = 128;

  struct Extent {
    uint32_t first, pages;
  };
  struct File {
    size_t slot;
    uint64_t state, size;
    std::string name;
    std::vector<Extent> extents;
    mode_t mode;
    FileTimes times{};  // They are not stored.

    // Empty once it has been removed.
    std::string listedName() const { return state != 0 ? name : ""; }
  };
  using Handle = std::shared_ptr<File>;

  static constexpr mode_t kUsualMode = 0666;

  Dax(AddressSpace& space, KernelMemory& memory, Remarks& remarks);

  // Reads the table, once the heap is loaded. Throws BadInput if it does not fit this machine.
  void mount();
  // Until it has been, the heap may be replaced and mounted again.
  bool consulted() const { return consulted_; }
  // The heap offset from which files lie; past any heap if the folder has never been used.
  uint64_t filesOffset() const {
    return formatted_ ? heapOffset(recordOf(kMostFiles)) : ~uint64_t{0};
  }

  // Null if there is none.
  Handle find(const std::string& name) const;
  std::vector<Handle> list() const;
  // Returns the file of that name, and whether it is new.
  std::pair<Handle, bool> create(Thread& thread, const std::string& name, mode_t mode = kUsualMode);
  void setMode(Thread& thread, File& file, mode_t mode);
  void remove(Thread& thread, const std::string& name);
  void rename(Thread& thread, const std::string& from, const std::string& to);
  // New bytes read as zero. A file that shrinks keeps its frames.
  void resize(Thread& thread, File& file, uint64_t size, bool mayShrink = true);

  uint64_t read(Thread& thread, File& file, uint64_t offset, uint64_t buffer, uint64_t size);
  // Without an offset, at the end. Returns where it has ended, once it is durable.
  uint64_t write(Thread& thread, File& file, std::optional<uint64_t> at, uint64_t buffer,
                 uint64_t size);
  void sync(Thread& thread, const File& file);
  // What lies past the file's frames is left to AddressSpace::showFile.
  void map(const File& file, uint64_t offset, uint64_t start, uint64_t bytes, unsigned protection);
  bool isMapped(const File& file, bool writably) const;

  // Calls visit(address, bytes, done) for each contiguous piece of a file's range.
  template <typename Visit>
  static void forEachPiece(const File& file, uint64_t offset, uint64_t bytes, Visit visit) {
    uint64_t done = 0;
    for (const Extent& extent : std::vector(file.extents)) {
      const uint64_t length = uint64_t{extent.pages} * kPageBytes;
      if (done < bytes && offset < length) {
        const uint64_t part = std::min(bytes - done, length - offset);
        visit(pageAt(extent.first) + offset, part, done);
        done += part;
      }
      offset -= std::min(offset, length);
    }
  }
  // Where a byte is, within the frames that the file has.
  static GuestAddr frameAt(const File& file, uint64_t offset);

  // Free pages can be lent for the rest of the run. The table does not record that.
  // False if the folder has no room in this heap.
  bool prepareToLend(Thread& thread);
  // Up to that many, and none if all are in use.
  Extent lend(uint32_t pages);

  static GuestAddr pageAt(uint64_t page) { return GuestAddr{kPersistentBase + page * kPageBytes}; }
  uint64_t totalPages() const;
  uint64_t freePages() const;

 private:
  // Holds the lock, and finishes what a crash or a new heap has left to do.
  class Change {
   public:
    Change(Dax& dax, Thread& thread);

   private:
    SpinLock::Held held_;
  };

  GuestAddr recordOf(size_t slot) const;
  void load(size_t slot);
  void format(Thread& thread);
  void setWord(Thread& thread, size_t slot, size_t offset, uint64_t value);
  void setName(Thread& thread, File& file, const std::string& name);
  void unlink(Thread& thread, const Handle& file);
  [[noreturn]] void refuseSize(const File& file, uint64_t bytes);
  void allocate(Thread& thread, File& file, uint64_t bytes);
  void zero(Thread& thread, const File& file, uint64_t from, uint64_t to);
  void setSize(Thread& thread, File& file, uint64_t size);
  std::vector<Extent> gaps() const;

  AddressSpace& space_;
  KernelMemory& memory_;
  Remarks& remarks_;
  SpinLock lock_;
  uint64_t firstPage_, serial_ = 0;
  bool formatted_ = false;
  mutable bool consulted_ = false;
  // By slot. A removed file, whose state is zero, stays while it is open or mapped.
  std::vector<Handle> files_;
  std::vector<Extent> lent_;
  std::vector<size_t> superseded_;  // Slots that a rename had replaced when a crash cut it short.
};

}  // namespace sspsim::engine
