# Writes the definition of embedded_sources(), which holds the text of FILES.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  file(RELATIVE_PATH path ${ROOT} ${path})
  string(APPEND entries "      {\"${path}\", R\"warpmark(${text})warpmark\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"kernels/runtime/opencl/sources.hpp\"

std::span<const warpmark::opencl::SourceFile> warpmark::opencl::embedded_sources() {
  static constexpr SourceFile kFiles[]{
${entries}  };
  return kFiles;
}
")
