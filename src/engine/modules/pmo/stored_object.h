#pragma once

#include <optional>
#include <set>
#include <vector>

#include "engine/base/services.h"
#include "engine/modules/pmo/keys.h"
#include "engine/modules/pmo/options.h"
#include "engine/os/files/dax.h"

namespace sspsim::engine {

// What NVRAM holds of one object, and every step that must survive a cut. It is a DAX file: a
// header, a record for each page, the primary copy as ciphertext, and a second copy. That is the
// shadow itself if shadows lie in NVRAM, and otherwise the temporary shadow copy.
// docs/reference/formats.md has the format. Calls take the thread's time, and throw SyscallError.
class StoredObject {
 public:
  static constexpr uint64_t kMostBytes = 32 * kGiB;

  struct Shadow {
    uint64_t page;
    GuestAddr frame;
  };
  struct Shape {
    uint64_t size, address;  // An address of zero leaves the choice to the kernel.
    unsigned permissions;
  };

  static std::string fileOf(const std::string& name) { return name + ".pmo"; }
  // False if a cut came before its creation was complete.
  static bool holdsObject(const AddressSpace& space, const Dax::Handle& file);
  static void create(Services& services, const ObjectOptions& options, Thread& thread,
                     const std::string& name, const std::string& key, Shape shape);

  // Checks the key, and recovers the object if it was attached at a cut.
  StoredObject(Services& services, const ObjectOptions& options, Thread& thread, Dax::Handle file,
               const std::string& key);

  uint64_t size() const { return header_.size; }
  uint64_t address() const { return header_.address; }
  unsigned permissions() const { return permissions_; }
  bool wasRecovered() const { return recovered_; }
  // Those that recovery gave a checksum without having one to check them against.
  uint64_t trustedPages() const { return trustedPages_; }
  void setPermissions(Thread& thread, unsigned permissions);
  GuestAddr secondCopy(uint64_t page) const;
  const PageData& bytesAt(GuestAddr frame) const;
  // Whether the page is sure never to have been written. It takes no time.
  bool neverWritten(uint64_t page) const;

  // From here to endSession, a cut leaves something to recover. It comes before any second copy.
  void beginSession(Thread& thread);
  // Decrypts a page into a frame. False if it fails its integrity check.
  bool load(Thread& thread, Shadow shadow);
  // A psync's two halves. A cut after the first leaves all of it. Shadows in NVRAM must not change
  // until the second is over.
  void commit(Thread& thread, const std::vector<Shadow>& dirty);
  void apply(Thread& thread, const std::vector<Shadow>& dirty);
  // Updates the checksums and erases the second copy. `clean` gives a page's frame if that still
  // holds what was last synced.
  void endSession(Thread& thread, const std::function<std::optional<GuestAddr>(uint64_t)>& clean);

  // The bytes in a CXL device that encrypts are ciphertext, whatever the caches gave it.
  void encryptAtRest(LineStore& nvram) const;

 private:
  struct Header {
    uint64_t magic, size, address;
    std::array<uint64_t, 2> salt;
    std::array<uint64_t, 3> unused;
    Keys::Tag check;  // Of the line above.
    std::array<uint64_t, 4> spare;
    uint64_t permissions, session;  // Tokens. The session's is zero at rest.
    uint64_t sync;  // Twice the latest psync's number, plus one while it is applied.
  };
  struct Record {
    uint64_t mark;     // Zero if the page is blank; kSealed; or unsealedMark.
    uint64_t pending;  // The stamp of the latest psync that took the page.
    Keys::Tag tag;
  };

  Header readHeader(Thread& thread);
  uint64_t pages() const { return size() / kPageBytes; }
  GuestAddr recordAt(uint64_t page) const;
  GuestAddr primary(uint64_t page) const;
  Record readRecord(Thread& thread, uint64_t page);
  void writeAndFlush(Thread& thread, GuestAddr to, const void* from, size_t bytes);
  void setWord(Thread& thread, uint64_t Header::* word, uint64_t value);
  uint64_t unsealedMark(uint64_t page) const { return keys_.tag(page, "", 0)[0]; }
  bool planted(const char* fault) const;
  void setCausesAndKeys();
  void writePrimary(Thread& thread, uint64_t page, GuestAddr from, bool plain);
  void recover(Thread& thread);

  const AddressSpace& space_;
  KernelMemory& memory_;
  Machine& machine_;
  const std::string& plantedFault_;
  const ObjectOptions& options_;
  const Dax::Handle file_;
  Header header_;
  const Keys keys_;
  unsigned permissions_ = 0;
  bool recovered_ = false;
  uint64_t trustedPages_ = 0;
  // Pages whose primary copy has changed since its checksum, and those that have a second copy.
  std::set<uint64_t> unsealed_, secondCopies_;
};

}  // namespace sspsim::engine
