#include "harness/digest.hpp"

#include <fmt/format.h>

#include <fstream>
#include <random>
#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "kernels/runtime/mapped_file.hpp"

namespace warpmark {

std::string digest_of(const std::filesystem::path& path) {
  XXH3_state_t state;
  XXH3_64bits_reset(&state);
  std::vector<char> piece(std::size_t{1} << 20);
  const auto add_content = [&](const std::filesystem::path& file) {
    std::ifstream stream(file, std::ios::binary);
    while (stream.read(piece.data(), std::ssize(piece)).gcount() > 0) {
      XXH3_64bits_update(&state, piece.data(), stream.gcount());
    }
  };
  if (is_directory(path)) {
    for (const std::filesystem::path& file : visible_files(path)) add_content(file);
  } else {
    require_readable_file(path);
    add_content(path);
  }
  return fmt::format("{:016x}", XXH3_64bits_digest(&state));
}

std::string digest_of_text(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace warpmark
