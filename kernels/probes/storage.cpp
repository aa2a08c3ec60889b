// One thread moves a whole file, as loading an input or saving a result does.
#include <fcntl.h>
#include <fmt/format.h>

#include <cstring>
#include <filesystem>

#include "kernels/probes/host_pattern.hpp"
#include "kernels/runtime/descriptor.hpp"
#include "kernels/runtime/unavailable.hpp"

namespace warpmark::probes {
namespace {

/// The name goes at once, so that no kill leaves the file behind.
Descriptor nameless_file(const std::string& folder, std::size_t bytes) {
  if (folder.empty()) throw Unavailable("name a folder with `probe --folder DIR`");
  std::string name = folder + "/.warpmark-probe-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (file.get() < 0)
    throw Unavailable(fmt::format("{}: cannot write there: {}", folder, std::strerror(errno)));
  checked(unlink(name.c_str()), "removing the probe's file");
  // The probe must not be what fills a disk.
  if (const auto free = std::filesystem::space(folder).available; free / 2 < bytes) {
    throw Unavailable(fmt::format("{}: needs twice {} bytes free, and has {}", folder, bytes, free));
  }
  return file;
}

class Storage final : public Trial {
 public:
  Storage(const std::string& folder, std::size_t bytes, std::uint64_t salt, bool times_writing)
      : file_(nameless_file(folder, bytes)),
        memory_(allocate_huge(bytes)),
        salt_(salt),
        times_writing_(times_writing) {
    if (times_writing_) return;
    write_pattern<std::uint64_t>(memory_.bytes, salt_);
    save();
  }

  void prepare() override {
    if (!times_writing_) return forget();
    checked(ftruncate(file_.get(), 0), "emptying the probe's file");
    checked(fsync(file_.get()), "flushing the probe's file");
    write_pattern<std::uint64_t>(memory_.bytes, salt_);
  }

  void run() override { times_writing_ ? save() : load(); }

  std::uint64_t count_errors() override {
    if (times_writing_) {
      forget();
      load();
    }
    return count_strays<std::uint64_t>(memory_.bytes, salt_);
  }

 private:
  /// Stops early at the end of the file.
  void move_all(auto call, const char* action) const {
    const Bytes bytes = memory_.bytes;
    for (std::size_t done = 0, step = 1; done < bytes.size() && step > 0; done += step) {
      step = checked(call(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(done)), action);
    }
  }

  void save() const {
    move_all(pwrite, "writing the probe's file");
    checked(fsync(file_.get()), "flushing the probe's file");
  }

  void load() const { move_all(pread, "reading the probe's file"); }

  void forget() const {
    fill_bytes(memory_.bytes, std::byte{0xff});
    posix_fadvise(file_.get(), 0, 0, POSIX_FADV_DONTNEED);
  }

  Descriptor file_;
  Buffer memory_;
  std::uint64_t salt_;
  bool times_writing_;
};

}  // namespace

TrialPointer storage_write(const std::string& folder, std::size_t bytes, std::uint64_t salt) {
  return std::make_unique<Storage>(folder, bytes, salt, true);
}

TrialPointer storage_read(const std::string& folder, std::size_t bytes, std::uint64_t salt) {
  return std::make_unique<Storage>(folder, bytes, salt, false);
}

}  // namespace warpmark::probes
