#include "driver/source/SourceJob.h"

#include "lint/support/Files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

namespace tidy {

namespace {

bool hasExtension(llvm::StringRef path, std::initializer_list<llvm::StringRef> extensions) {
  return llvm::is_contained(extensions, llvm::sys::path::extension(path).lower());
}

} // namespace

std::string findCompilationDatabase(llvm::StringRef path) {
  return findAbove(path,
                   {"compile_commands.json", "compile_flags.txt", "build/compile_commands.json",
                    "build/Release/compile_commands.json", "build/Debug/compile_commands.json",
                    "cmake-build-release/compile_commands.json",
                    "cmake-build-debug/compile_commands.json"});
}

bool isCxxSource(llvm::StringRef path) {
  return hasExtension(path, {".cpp", ".cc", ".cxx", ".c++"});
}
bool isCxxHeader(llvm::StringRef path) { return hasExtension(path, {".h", ".hpp", ".hh", ".hxx"}); }

llvm::StringRef uncheckedDialectOf(llvm::StringRef path) {
  return llvm::StringSwitch<llvm::StringRef>(llvm::sys::path::extension(path))
      .CasesLower(".cu", ".cuh", "CUDA")
      .CaseLower(".hip", "HIP")
      .CaseLower(".mm", "Objective-C++")
      .CasesLower(".cppm", ".ixx", "C++ module")
      .Default("");
}

bool isCompiled(llvm::StringRef file) {
  return isCxxSource(file) || isCxxHeader(file) || !uncheckedDialectOf(file).empty();
}

} // namespace tidy
