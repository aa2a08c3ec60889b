// niftilib defines and swaps the headers. The data goes through zlib directly, because niftilib's own loader
// goes by file names, pads a short file with zeros, and replaces NaN with zero.
#include "datasets/nifti.hpp"

#include <nifti2_io.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/mapped_file.hpp"
#include "kernels/runtime/portability.hpp"

namespace warpmark::datasets {
namespace {

/// The bytes after a header that say whether extensions follow.
constexpr std::size_t kExtender = 4;

template <class Header>
constexpr int kVersion = std::is_same_v<Header, nifti_1_header> ? 1 : 2;

/// Calls `visit` with a zero of the type. False if the type is not a plain real number.
bool with_stored_type(int datatype, auto&& visit) {
  const auto attempt = [&](int code, auto zero) {
    if (datatype == code) visit(zero);
    return datatype == code;
  };
  return attempt(DT_UINT8, std::uint8_t{}) || attempt(DT_INT8, std::int8_t{}) ||
         attempt(DT_UINT16, std::uint16_t{}) || attempt(DT_INT16, std::int16_t{}) ||
         attempt(DT_UINT32, std::uint32_t{}) || attempt(DT_INT32, std::int32_t{}) ||
         attempt(DT_UINT64, std::uint64_t{}) || attempt(DT_INT64, std::int64_t{}) ||
         attempt(DT_FLOAT32, float{}) || attempt(DT_FLOAT64, double{});
}

template <class Stored>
Stored stored_at(const std::byte* address, bool swapped) {
  std::array<std::byte, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), address, bytes.size());
  if (swapped) std::ranges::reverse(bytes);
  return std::bit_cast<Stored>(bytes);
}

template <class Header>
std::string map_header(const std::string& source, std::string_view description) {
  Header header{};
  std::memcpy(&header, source.data(), sizeof header);
  for (int axis = 1; axis < 8; ++axis) {
    if (axis > 3 || axis > header.dim[0]) header.dim[axis] = 1, header.pixdim[axis] = 1;
  }
  header.dim[0] = 3;
  header.datatype = DT_FLOAT32;
  header.bitpix = 32;
  header.vox_offset = sizeof header + kExtender;
  header.scl_slope = 1;
  header.scl_inter = header.cal_min = header.cal_max = header.toffset = 0;
  header.intent_code = NIFTI_INTENT_NONE;
  header.xyzt_units = XYZT_TO_SPACE(header.xyzt_units);
  std::ranges::fill(header.descrip, '\0');
  description.copy(header.descrip, sizeof header.descrip - 1);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(kExtender, '\0');
}

std::string gzip(std::string_view bytes) {
  constexpr int kGzipWindow = 15 + 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  // Floats repeat only where they are masked, so a search for runs finds all there is.
  if (deflateInit2(&stream, 1, Z_DEFLATED, kGzipWindow, kMemoryLevel, Z_RLE) != Z_OK) throw std::bad_alloc();
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const int status = deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw std::runtime_error("zlib could not compress a map");
  return packed;
}

}  // namespace

/// Reads a file in order, inflating it if it is gzipped.
class NiftiFile::Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : path_(path), file_(nullptr, gzclose) {
    require_readable_file(path);
    file_.reset(gzopen(path.c_str(), "rb"));
    if (!file_) throw InputError("{}: it cannot be opened", path.string());
    gzbuffer(file_.get(), 1 << 18);
  }

  [[nodiscard]] bool is_gzipped() const { return gzdirect(file_.get()) == 0; }

  std::size_t read(void* into, std::size_t bytes) {
    const std::size_t got = gzfread(into, 1, bytes, file_.get());
    if (status() != Z_OK && status() != Z_BUF_ERROR) {
      throw InputError("{}: its gzip data is damaged before byte {}", path_.string(), gzoffset(file_.get()));
    }
    return got;
  }

  void skip_to(std::size_t offset) { gzseek(file_.get(), static_cast<z_off_t>(offset), SEEK_SET); }

  /// The checksum comes last.
  void finish() {
    std::array<char, 4096> rest{};
    while (read(rest.data(), rest.size()) > 0) {
    }
    if (status() != Z_OK) throw InputError("{}: its gzip data is truncated", path_.string());
  }

 private:
  [[nodiscard]] int status() const {
    int code = Z_OK;
    gzerror(file_.get(), &code);
    return code;
  }

  const std::filesystem::path& path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

NiftiFile::NiftiFile(const std::filesystem::path& path) : path_(path) {
  Reader reader(path);
  gzipped_ = reader.is_gzipped();
  std::string bytes(sizeof(nifti_1_header), '\0');
  bytes.resize(reader.read(bytes.data(), bytes.size()));
  for (const bool swapped : {false, true}) {
    if (bytes.size() < sizeof(std::uint32_t)) break;
    swapped_ = swapped;
    const auto length = stored_at<std::uint32_t>(reinterpret_cast<const std::byte*>(bytes.data()), swapped);
    if (length == sizeof(nifti_1_header) || length == sizeof(nifti_2_header)) {
      length == sizeof(nifti_1_header) ? read<nifti_1_header>(reader, bytes)
                                       : read<nifti_2_header>(reader, bytes);
      return;
    }
  }
  throw InputError("{}: it does not start with a NIfTI header", path.string());
}

template <class Header>
void NiftiFile::read_units(const Header& header) {
  if (header.scl_slope != 0 && std::isfinite(header.scl_slope)) {
    slope_ = header.scl_slope;
    intercept_ = std::isfinite(header.scl_inter) ? header.scl_inter : 0;
  }
  const int space = XYZT_TO_SPACE(header.xyzt_units);
  const double millimetres = space == NIFTI_UNITS_METER ? 1e3 : space == NIFTI_UNITS_MICRON ? 1e-3 : 1;
  for (int axis = 0; axis < 3; ++axis) spacing_[axis] = std::abs(header.pixdim[axis + 1]) * millimetres;
  const int time = XYZT_TO_TIME(header.xyzt_units);
  // Writers that know nothing of time leave a 1 with no unit.
  if (time == 0 ? header.pixdim[4] != 1 : time <= NIFTI_UNITS_USEC) {
    interval_ = header.pixdim[4] / (time == NIFTI_UNITS_MSEC ? 1e3 : time == NIFTI_UNITS_USEC ? 1e6 : 1);
  }
}

template <class Header>
void NiftiFile::read(Reader& reader, std::string bytes) {
  const std::string name = path_.string();
  const std::size_t held = bytes.size();
  bytes.resize(sizeof(Header));
  if (held + reader.read(bytes.data() + held, bytes.size() - held) < bytes.size()) {
    throw InputError("{}: it is truncated within its header", name);
  }
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  if (swapped_) swap_nifti_header(&header, kVersion<Header>);
  header_.assign(reinterpret_cast<const char*>(&header), sizeof header);
  if (NIFTI_VERSION(header) != kVersion<Header> || !NIFTI_ONEFILE(header)) {
    throw InputError("{}: it is not single-file NIfTI; convert a .hdr and .img pair to .nii", name);
  }

  datatype_ = header.datatype;
  std::size_t element_bytes = 0;
  if (!with_stored_type(datatype_, [&](auto zero) { element_bytes = sizeof zero; })) {
    throw InputError("{}: its datatype {} ({}) is not a real number", name, datatype_,
                     nifti_datatype_string(datatype_));
  }
  constexpr std::size_t kMostElements = std::size_t{1} << 40;
  if (header.dim[0] < 1 || header.dim[0] > 7)
    throw InputError("{}: dim[0] is {}, not 1 to 7", name, +header.dim[0]);
  for (int axis = 1; axis <= header.dim[0]; ++axis) {
    const auto extent = static_cast<std::size_t>(header.dim[axis]);
    if (extent == 0 || extent > kMostElements / count_) {
      throw InputError("{}: dim[{}] of {} is impossible", name, axis, +header.dim[axis]);
    }
    shape_.push_back(extent);
    count_ *= extent;
  }
  const auto offset = static_cast<double>(header.vox_offset);
  if (std::isnan(offset) || offset < sizeof header + kExtender || offset > kMostElements) {
    throw InputError("{}: vox_offset of {} is impossible", name, offset);
  }

  read_units(header);

  const auto start = static_cast<std::size_t>(offset);
  const std::size_t wanted = count_ * element_bytes;
  std::size_t found = 0;
  if (gzipped_) {
    // Deflate shrinks nothing further than this, which bounds what a damaged header can have allocated.
    constexpr std::size_t kMostCompression = 1032;
    data_ = allocate_huge(std::min<std::size_t>(wanted, kMostCompression * file_size(path_)));
    reader.skip_to(start);
    found = reader.read(data_.bytes.data(), data_.bytes.size());
  } else {
    const auto file = std::make_shared<MappedFile>(path_);
    const std::string_view text = file->text().substr(std::min(start, file->text().size()));
    data_ = {{reinterpret_cast<std::byte*>(const_cast<char*>(text.data())), text.size()}, file};
    found = text.size();
  }
  if (found < wanted)
    throw InputError("{}: it is truncated, with {} of its {} bytes of data", name, found, wanted);
  if (gzipped_) reader.finish();
}

void NiftiFile::read_curves(std::span<float> curves, std::size_t frames, std::size_t first) const {
  // Volumes are often a power of two apart, so each is read a run at a time and not a sample at a time.
  constexpr std::size_t kRun = 128;
  const std::size_t voxels = curves.size() / frames;
  const std::size_t volume = count_ / frames;
  with_stored_type(datatype_, [&]<class Stored>(Stored /*zero*/) {
#pragma omp parallel for schedule(static) if (voxels > 8 * kRun)
    for (std::size_t start = 0; start < voxels; start += kRun) {
      const std::size_t end = std::min(voxels, start + kRun);
      for (std::size_t frame = 0; frame < frames; ++frame) {
        const std::byte* samples = &data_.bytes[(frame * volume + first) * sizeof(Stored)];
        for (std::size_t voxel = start; voxel < end; ++voxel) {
          const auto stored =
              static_cast<double>(stored_at<Stored>(samples + voxel * sizeof(Stored), swapped_));
          curves[voxel * frames + frame] = static_cast<float>(slope_ * stored + intercept_);
        }
      }
    }
  });
}

std::string NiftiFile::encode_map(std::span<const float> values, std::string_view description) const {
  std::string file = header_.size() == sizeof(nifti_1_header)
                         ? map_header<nifti_1_header>(header_, description)
                         : map_header<nifti_2_header>(header_, description);
  file.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  return gzipped_ ? gzip(file) : file;
}

}  // namespace warpmark::datasets
