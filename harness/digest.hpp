// Sixteen hexadecimal digits that identify some content.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace warpmark {

/// Of a file's content, or of that of the files in a folder.
std::string digest_of(const std::filesystem::path& path);
std::string digest_of_text(std::string_view text);
std::string random_id();

}  // namespace warpmark
