#include "driver/source/SourceJob.h"

#include "lint/support/Archive.h"
#include "lint/support/Files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

namespace tidy {

// Not in an unnamed namespace, where `Archive` could not find them.
static void fields(Archive &a, Edit &e) { a(e.offset, e.length, e.text); }
static void fields(Archive &a, Fix &f) { a(f.safety, f.title, f.reason, f.edits); }
static void fields(Archive &a, Location &l) { a(l.path, l.line, l.column, l.length, l.text); }
static void fields(Archive &a, ChainLink &s) { a(s.role, s.text); }
static void fields(Archive &a, Impact &i) { a(i.target, i.behaviour); }
static void fields(Archive &a, Finding &f) {
  a(f.rule, f.severity, f.message, f.location, f.op, f.places, f.chain, f.impacts, f.notes, f.help,
    f.fix);
}
static void fields(Archive &a, SourceJob &j) {
  a(j.path, j.flags, j.buildPath, j.isOptional, j.usesCache, j.targets, j.padLength, j.overlay);
}
static void fields(Archive &a, SourceResult &r) {
  a(r.report.error, r.report.verdicts, r.report.findings, r.isSkipped, r.remark, r.files);
}

namespace {

bool hasExtension(llvm::StringRef path, std::initializer_list<llvm::StringRef> extensions) {
  return llvm::is_contained(extensions, llvm::sys::path::extension(path).lower());
}

} // namespace

std::string encode(SourceJob job) { return Archive::write(std::move(job)); }
std::string encode(SourceResult result) { return Archive::write(std::move(result)); }
bool decode(llvm::StringRef bytes, SourceJob &job) { return Archive::read(bytes, job); }
bool decode(llvm::StringRef bytes, SourceResult &result) { return Archive::read(bytes, result); }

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
