#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "kernels/runtime/errors.hpp"

namespace warpmark::test {

/// Writes a file into a folder that is removed when the tests end.
std::filesystem::path write_file(const std::string& name, std::string_view content);

/// The message of the `InputError` that `action` throws.
std::string refusal(auto&& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace warpmark::test
