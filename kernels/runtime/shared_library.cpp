#include "kernels/runtime/shared_library.hpp"

#include <dlfcn.h>

#include "kernels/runtime/unavailable.hpp"

namespace warpmark {

SharedLibrary::SharedLibrary(const std::string& name)
    : handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Unavailable(dlerror());
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) throw Unavailable(dlerror());
  return address;
}

}  // namespace warpmark
