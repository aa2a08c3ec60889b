#include "datasets/mosaic.hpp"

#include <algorithm>
#include <cstring>

#include "datasets/random.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark::datasets {
namespace {

/// Many programs save grey as three equal channels.
Image as_one_channel(const NamedImage& frame) {
  const Image& colour = frame.image;
  Image grey = colour;
  grey.channels = 1;
  std::uint8_t* const to = grey.allocate().data();
  const std::size_t size = colour.sample_bytes;
  for (std::size_t i = 0; i < colour.area(); ++i) {
    const std::uint8_t* const red = &colour.pixels[3 * size * i];
    if (!std::equal(red, red + 2 * size, red + size)) {
      throw InputError("{}: the pixel at column {}, row {} has a colour, but a raw frame is grey", frame.name,
                       i % colour.width, i / colour.width);
    }
    std::copy_n(red, size, to + size * i);
  }
  return grey;
}

}  // namespace

void MosaicFiles::admit(NamedImage frame) {
  Image& image = frame.image;
  if (image.channels > 1) image = as_one_channel(frame);
  const std::string form = fmt::format("{}x{} in {} bits", image.width, image.height, 8 * image.sample_bytes);
  if (first_form_.empty()) {
    first_form_ = form;
    first_name_ = frame.name;
  }
  if (form != first_form_)
    throw InputError("{} is {}, but {} is {}: frames must be alike", frame.name, form, first_name_,
                     first_form_);
  waiting_.push_back(std::move(frame));
}

std::vector<NamedImage> MosaicFiles::read_next(std::size_t bytes) {
  std::vector<NamedImage> frames;
  for (std::size_t held = 0; !is_finished(); waiting_.pop_front()) {
    if (waiting_.empty()) {
      for (NamedImage& frame : set_.read_next(bytes - std::min(bytes, held))) admit(std::move(frame));
    }
    held += waiting_.front().image.bytes();
    if (held > bytes && !frames.empty()) break;
    frames.push_back(std::move(waiting_.front()));
  }
  return frames;
}

void generate_mosaics(std::uint64_t seed, const Image& size, std::span<std::uint8_t> frames) {
  constexpr std::size_t kPatch = 6;
  constexpr int kWhite = 0xffff;
  const RandomField scene(seed, 0);
  const RandomField noise(seed, 1);
  const std::size_t width = size.width;
  const std::size_t lines = frames.size() / size.sample_bytes / width;
#pragma omp parallel for schedule(static) if (frames.size() > (1 << 16))
  for (std::size_t line = 0; line < lines; ++line) {
    const std::size_t y = line % size.height;
    for (std::size_t x = 0; x < width; ++x) {
      const std::size_t patch = (line - y % kPatch) * width + x / kPatch;
      const std::uint64_t look = scene.bits(patch);
      const int mean = static_cast<int>(look & kWhite) * 3 / 4;
      // S1 or S2 as a share of S0, from -1/2 to 1/2 in 256ths, but twice that in a quarter of the patches.
      const int share =
          (static_cast<int>(look >> (16 + 8 * ((x ^ y) & 1)) & 0xff) - 128) * (look >> 62 == 0 ? 2 : 1);
      const int grain = static_cast<int>(noise.bits(line * width + x) & 0x7ff) - 0x400;
      const int lit = std::clamp(mean + (x % 2 == 1 ? mean : -mean) * share / 256 + grain, 0, kWhite);
      const std::size_t kind = (x / kPatch + 3 * (y / kPatch)) % 32;
      const auto level = static_cast<std::uint16_t>(kind == 2 ? 0 : kind == 4 ? mean : lit);
      if (size.sample_bytes == 1) {
        frames[line * width + x] = level >> 8;
      } else {
        std::memcpy(&frames[2 * (line * width + x)], &level, 2);
      }
    }
  }
}

}  // namespace warpmark::datasets
