#include "persist/image_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "persist/errors.h"

namespace sspsim {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMagic = 0x5041454850535300;  // "\0SSPHEAP"
constexpr uint64_t kEndOfPages = ~uint64_t{0};
// What no image of any machine exceeds.
constexpr uint64_t kNvramPages = uint64_t{1} << 23, kLongestText = 256, kMostParameters = 256;

// Little-endian words, with a running checksum.
class Words {
 public:
  Words(const std::string& path, const char* mode)
      : path_(path), file_(std::fopen(path.c_str(), mode), std::fclose) {}

  explicit operator bool() const { return file_ != nullptr; }
  uint64_t sum() const { return sum_; }
  bool atEnd() const { return std::fgetc(file_.get()) == EOF; }
  bool startsWith(uint64_t magic) {
    uint64_t word = 0;
    sum_ = checksum(&magic, 1, sum_);
    return std::fread(&word, kWordBytes, 1, file_.get()) == 1 && word == magic;
  }

  void get(uint64_t* words, size_t count) {
    if (std::fread(words, kWordBytes, count, file_.get()) != count) refuse({true});
    sum_ = checksum(words, count, sum_);
  }
  uint64_t get(uint64_t most = ~uint64_t{0}) {
    uint64_t word = 0;
    get(&word, 1);
    require(word <= most);
    return word;
  }
  std::string getText() {
    const uint64_t length = get(kLongestText);
    std::array<uint64_t, kLongestText / kWordBytes> words{};
    get(words.data(), roundUp(length, kWordBytes) / kWordBytes);
    return {reinterpret_cast<const char*>(words.data()), length};
  }
  void require(bool sound) const {
    if (!sound) refuse({false});
  }
  std::shared_ptr<const PageFile> getPages() const {
    try {
      return std::make_shared<PageFile>(fileno(file_.get()), ftello(file_.get()), sum_);
    } catch (const PageFile::Damaged& damage) {
      refuse(damage);
    }
  }

  void put(const uint64_t* words, size_t count) {
    std::fwrite(words, kWordBytes, count, file_.get());
    sum_ = checksum(words, count, sum_);
  }
  void put(uint64_t word) { put(&word, 1); }
  void putText(const std::string& text) {
    put(text.size());
    std::vector<uint64_t> words(roundUp(text.size(), kWordBytes) / kWordBytes);
    text.copy(reinterpret_cast<char*>(words.data()), text.size());
    for (const uint64_t word : words) put(word);
  }
  // They end the file. False if any write has failed.
  bool putPages(const LineStore& pages) const {
    return PageFile::write(file_.get(), sum_, pages) && fsync(fileno(file_.get())) == 0;
  }

 private:
  [[noreturn]] void refuse(PageFile::Damaged damage) const {
    const char* what =
        damage.truncated ? " is truncated" : " is corrupt (its checksum or structure is wrong)";
    throw BadInput(path_ + what + ": restore it from a copy");
  }

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  uint64_t sum_ = kChecksumSeed;
};

Words openImage(const std::string& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    throw BadInput("cannot read the image " + path + ": " +
                   (error ? error.message() : "it is not a file"));
  }
  Words file(path, "rb");
  if (!file) throw BadInput("cannot read the image " + path + ": " + std::strerror(errno));
  if (!file.startsWith(kMagic)) {
    throw BadInput(path + (fs::is_empty(path, error) ? " is empty, so it" : "") +
                   " is not a heap image: name one, or a file that does not exist yet");
  }
  return file;
}

ImageFile getHeader(const std::string& path, Words& file, uint64_t version) {
  if (version == 0 || version > ImageFile::kVersion) {
    throw BadInput(path + " has image format version " + std::to_string(version) +
                   ", and this sspsim reads up to version " + std::to_string(ImageFile::kVersion) +
                   ": upgrade it");
  }
  ImageFile image;
  if (version >= 2) image.program = file.getText();
  image.design = file.getText();
  for (uint64_t count = file.get(kMostParameters); count > 0; --count) {
    const std::string name = file.getText();
    image.geometry[name] = file.get();
  }
  return image;
}

}  // namespace

ImageFile ImageFile::readHeader(const std::string& path) {
  Words file = openImage(path);
  return getHeader(path, file, file.get());
}

ImageFile ImageFile::read(const std::string& path, LineStore& bytes) {
  Words file = openImage(path);
  const uint64_t version = file.get();
  ImageFile image = getHeader(path, file, version);
  if (version >= 3) {
    image.pages = file.getPages();
    file.require(image.pages->end() <= kNvramPages);
    image.pages->lendTo(bytes);
    return image;
  }
  for (uint64_t number = file.get(); number != kEndOfPages; number = file.get()) {
    file.require(number < kNvramPages);
    forEachBit(file.get(), [&](unsigned i) { file.get(bytes.page(number)[i].data(), kLineWords); });
  }
  const uint64_t sum = file.sum();
  file.require(file.get() == sum && file.atEnd());
  return image;
}

void ImageFile::write(const std::string& path, const LineStore& bytes) const {
  Words file(path, "wb");
  if (file) {
    file.put(kMagic);
    file.put(kVersion);
    file.putText(program);
    file.putText(design);
    file.put(geometry.size());
    for (const auto& [name, value] : geometry) {
      file.putText(name);
      file.put(value);
    }
    if (file.putPages(bytes.view())) return;
  }
  throw RunFailed(std::string("cannot write the image, which is left as it was: ") +
                  std::strerror(errno));
}

}  // namespace sspsim
