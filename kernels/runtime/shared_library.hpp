// Loads a heavy or optional library only when it is first needed, so that it cannot slow or block the rest.
#pragma once

#include <string>

namespace warpmark {

/// Found through the program's run path and the system's, and never unloaded.
class SharedLibrary {
 public:
  /// Throws `Unavailable` with the loader's reason.
  explicit SharedLibrary(const std::string& name);

  [[nodiscard]] void* symbol(const char* name) const;

 private:
  void* handle_;
};

}  // namespace warpmark

/// A library's function with the type that its header declares. Name it as the library exports it.
#define WARPMARK_IMPORT(library, function) \
  reinterpret_cast<decltype(&(function))>((library).symbol(#function))
