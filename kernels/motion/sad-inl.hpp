// Byte SAD for each of Highway's targets, which is why this header is read once per target.
#if defined(WARPMARK_MOTION_SAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPMARK_MOTION_SAD_INL
#undef WARPMARK_MOTION_SAD_INL
#else
#define WARPMARK_MOTION_SAD_INL
#endif

#include <hwy/highway.h>

// Scalable vectors cannot be kept in arrays, and the one-lane target has no groups of eight bytes.
#undef WARPMARK_HAS_BYTE_SAD
#define WARPMARK_HAS_BYTE_SAD (HWY_TARGET != HWY_SCALAR && !HWY_HAVE_SCALABLE)

#if WARPMARK_HAS_BYTE_SAD
HWY_BEFORE_NAMESPACE();
namespace warpmark::motion::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// One 64-bit lane for each group of eight bytes, holding the group's SAD.
template <class Vector>
HWY_INLINE auto sad_of_eights(Vector a, Vector b) {
  using Sums = decltype(hn::SumsOf8(a));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  if constexpr (sizeof(a) == 16) {
    return Sums{_mm_sad_epu8(a.raw, b.raw)};
  } else if constexpr (sizeof(a) == 32) {
    return Sums{_mm256_sad_epu8(a.raw, b.raw)};
  } else {
    return Sums{_mm512_sad_epu8(a.raw, b.raw)};
  }
#else
  return Sums{hn::SumsOf8(hn::Or(hn::SaturatedSub(a, b), hn::SaturatedSub(b, a)))};
#endif
}

}  // namespace warpmark::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
