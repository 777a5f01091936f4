#include "tools/common/Toolchain.h"

#include "lint/support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

/// Looks in the prefix, and in the folders that hold it, since `Torch_DIR` points to
/// share/cmake/Torch.
std::string headersUnder(llvm::StringRef prefix) {
  for (int level = 0; level < 4 && !prefix.empty(); ++level, prefix = path::parent_path(prefix)) {
    if (fs::exists(prefix + "/include/ATen/ATen.h"))
      return absolutePath(prefix.str() + "/include");
    if (!prefix.contains("/share"))
      break;
  }
  return "";
}

/// Finds the package without importing it, which would take seconds, and never in the working
/// folder.
std::string askPython(llvm::StringRef python) {
  constexpr unsigned secondsToWait = 10;
  llvm::SmallString<128> answer;
  if (fs::createTemporaryFile("tensor-tidy", "txt", answer))
    return "";
  const llvm::FileRemover remover(answer);
  llvm::sys::ExecuteAndWait(
      python,
      {python, "-c",
       "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u; "
       "print(u.find_spec('torch').submodule_search_locations[0]); print(sys.prefix)"},
      std::nullopt, {"", answer.str(), ""}, secondsToWait);
  auto text = llvm::MemoryBuffer::getFile(answer);
  // conda's package keeps its headers in the environment's own `include`.
  for (llvm::StringRef folder : llvm::split(text ? (*text)->getBuffer() : "", '\n'))
    if (std::string found = headersUnder(folder); !found.empty())
      return found;
  return "";
}

/// A virtual environment beside the source is looked into, never run.
std::string headersInEnvironment(llvm::StringRef prefix) {
  std::error_code error;
  for (fs::directory_iterator entry(prefix + "/lib", error), end; entry != end && !error;
       entry.increment(error))
    if (path::filename(entry->path()).starts_with("python"))
      if (std::string found = headersUnder(entry->path() + "/site-packages/torch"); !found.empty())
        return found;
  return "";
}

} // namespace

std::vector<std::string> withOwnToolchain(std::vector<std::string> arguments) {
  // An installed program has its headers beside it; one in a build tree uses the toolchain's.
  static const std::string installed =
      absolutePath(pathBeside(fs::getMainExecutable(nullptr, nullptr), "../libexec/tensor-tidy"));
  const bool isInstalled = fs::exists(installed + "/clang/include");

  llvm::ErrorOr<std::string> compiler = llvm::sys::findProgramByName(arguments.front());
  if (!compiler || !fs::exists(*compiler))
    compiler = llvm::sys::findProgramByName("c++", {"/usr/bin"});
  // With no compiler on the machine, the standard library is the one that built this program.
  arguments.front() = compiler      ? *compiler
                      : isInstalled ? installed + "/bin/c++"
                                    : TENSOR_TIDY_COMPILER;

  llvm::Triple triple(llvm::sys::getProcessTriple());
  const std::string prefix = path::parent_path(path::parent_path(arguments.front())).str();
  const std::string sysroot =
      prefix + "/" + triple.getArchName().str() + "-conda-linux-gnu/sysroot";
  const bool isConda = fs::exists(sysroot);
  triple.setVendorName(isConda ? "conda" : "unknown");
  std::vector<std::string> flags = {
      "--driver-mode=g++", "--target=" + triple.str(), "--sysroot=" + (isConda ? sysroot : "/"),
      "-resource-dir=" + (isInstalled ? installed + "/clang" : TENSOR_TIDY_RESOURCE_DIR)};
  if (!compiler && isInstalled)
    for (const std::string &folder : {std::string(), triple.str(), std::string("backward")})
      flags.push_back(llvm::join_items("", "-stdlib++-isystem", installed, "/c++/", folder));
  // Flags of the user's come later, and win.
  arguments.insert(arguments.begin() + 1, flags.begin(), flags.end());
  return arguments;
}

std::string findTorchHeaders(llvm::StringRef sourceFile) {
  std::vector<std::string> prefixes;
  for (const char *variable : {"LIBTORCH", "Torch_DIR", "Torch_ROOT", "CMAKE_PREFIX_PATH",
                               "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string value = llvm::sys::Process::GetEnv(variable).value_or("");
    for (llvm::StringRef entry : llvm::split(value, ':'))
      prefixes.push_back(entry.str());
  }
  for (llvm::StringRef name : {"libtorch", "third_party/libtorch", ".venv", "venv"})
    prefixes.push_back(findAbove(sourceFile, {name}));
  std::erase(prefixes, "");
  for (const std::string &prefix : prefixes)
    for (auto *search : {headersUnder, headersInEnvironment})
      if (std::string found = search(prefix); !found.empty())
        return found;

  for (llvm::StringRef name : {"python3", "python"})
    if (llvm::ErrorOr<std::string> python = llvm::sys::findProgramByName(name))
      if (std::string found = askPython(*python); !found.empty())
        return found;
  const std::string home = llvm::sys::Process::GetEnv("HOME").value_or("") + "/libtorch";
  for (const char *prefix :
       {home.c_str(), "/opt/libtorch", "/usr/local/libtorch", "/usr/local", "/usr"})
    if (std::string found = headersUnder(prefix); !found.empty())
      return found;
  return "";
}

std::string lackOfTorch() {
  const std::string named = llvm::sys::Process::GetEnv("LIBTORCH").value_or("");
  if (named.empty())
    return "No libtorch was found: set LIBTORCH to its folder, install Python's torch package";
  return "LIBTORCH is `" + named +
         "`, which has no torch headers: set it to the folder that has `include/ATen`, which for "
         "conda's PyTorch is the environment's own";
}

std::vector<std::string> flagsForTorch(const std::string &includeFolder) {
  return {"-idirafter" + includeFolder, "-idirafter" + includeFolder + "/torch/csrc/api/include"};
}

} // namespace tidy
