#include "tools/tensor-tidy/Survey.h"

#include "driver/Includes.h"
#include "driver/Progress.h"
#include "driver/Walk.h"
#include "driver/graph/Formats.h"
#include "driver/source/SourceJob.h"
#include "lint/support/Files.h"
#include "lint/support/Threads.h"
#include "passes/graph/support/NodeSubject.h"
#include "passes/source/python/Lower.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

/// What the files of one line of the survey have in common.
struct FileKind {
  /// Empty for a file that is of no interest.
  std::string noun;
  std::string libraries;
  std::string remark;

  auto operator<=>(const FileKind &) const = default;

  std::string describe(size_t count) const {
    return counted(count, noun) +
           (libraries.empty() ? "" : (count == 1 ? " that uses " : " that use ") + libraries) +
           remark;
  }
};

constexpr const char *unreadableRemark = " that cannot be read (`tensor-tidy check` says why)";

FileKind surveyModel(const std::string &path, Survey &survey) {
  const char *noun =
      llvm::StringRef(path).ends_with_insensitive(".pt2") ? ".pt2 model" : "ONNX model";
  const auto file = llvm::expectedToOptional(openModel(path));
  if (!file)
    return {noun, "", unreadableRemark};
  Pins none;
  if (const auto analysis = llvm::expectedToOptional(ShapeAnalysis::run(**file, none)))
    for (const auto &[dimension, size] :
         llvm::zip((*analysis)->dimensions, (*analysis)->suggestedSizes))
      survey.freeSizes.try_emplace(dimension.id, Survey::FreeSize{size.value, path});
  return {noun};
}

FileKind surveyPython(const std::string &path) {
  using source::Framework;
  const char *noun = python::isNotebook(path) ? "notebook" : "Python file";
  const auto buffer =
      llvm::sys::fs::is_regular_file(path) ? llvm::MemoryBuffer::getFile(path) : nullptr;
  if (!buffer || !*buffer || isLfsPointer(path))
    return {noun, "", unreadableRemark};
  if (!python::mayUseFramework((*buffer)->getBuffer()))
    return {};
  const python::Lowered lowered = python::lowerFile(path, (*buffer)->getBuffer().str());
  if (!lowered.error.empty())
    return {noun, "", unreadableRemark};
  llvm::SmallVector<llvm::StringRef> names;
  for (const auto &[framework, name] : {std::pair(Framework::Torch, "PyTorch"),
                                        {Framework::Jax, "JAX"},
                                        {Framework::TensorFlow, "TensorFlow"}})
    if (llvm::any_of(lowered.units, [&](const auto &unit) {
          return unit->use.has(framework) && !unit->use.isAssumed;
        }))
      // Another file, or the environment, may choose another backend.
      names.push_back(framework == Framework::TensorFlow &&
                              lowered.units.front()->use.guessesTensorFlow
                          ? "Keras"
                          : name);
  if (!names.empty())
    return {noun, names.size() == 1
                      ? names.back().str()
                      : llvm::join(llvm::drop_end(names), ", ") + " and " + names.back().str()};
  for (const source::Gap &gap : lowered.units.front()->gaps)
    if (gap.cause == source::Gap::OtherFramework)
      return {noun, gap.detail, ", for which there are no rules"};
  return {};
}

FileKind surveyLibtorchUser(llvm::StringRef path, Survey &survey) {
  if (const llvm::StringRef dialect = uncheckedDialectOf(path); !dialect.empty())
    return {dialect.str() + " file", "libtorch", ", which cannot be checked"};
  survey.hasLibtorchCode = true;
  return {"C++ file", "libtorch"};
}

} // namespace

llvm::Expected<Survey> Survey::of(const std::string &folder, const PathPatterns *excluded) {
  Survey survey;
  auto found = searchFolder(
      folder,
      [&](llvm::StringRef path, bool isFolder) -> llvm::Expected<bool> {
        if (excluded)
          return excluded->covers(absolutePath(path), isFolder);
        const llvm::StringRef name = llvm::sys::path::filename(path);
        const bool isVendored =
            isFolder &&
            isAmongWords(name, "third_party third-party 3rdparty vendor external extern");
        if (isVendored)
          survey.vendored.insert(path.drop_front(folder.size()).ltrim('/').str() + "/");
        return isVendored;
      },
      IgnoredFiles::All);
  if (!found)
    return found.takeError();
  survey.ignored = std::move(found->ignored);

  const std::vector<std::string> &files = found->files;
  std::vector<FileKind> kinds(files.size());
  const llvm::StringSet<> libtorchUsers = Includes(files).usersOfTorch();
  Progress progress;
  inParallel(files.size(), source::stackBytes, [&](size_t index) {
    progress.start("reading " + files[index]);
    if (python::isPython(files[index]))
      kinds[index] = surveyPython(files[index]);
  });
  std::map<FileKind, size_t> counts;
  for (auto [file, kind] : llvm::zip(files, kinds)) {
    if (hasModelExtension(file)) {
      progress.start("reading " + file);
      kind = surveyModel(file, survey);
    } else if (isCompiled(file) && libtorchUsers.contains(file)) {
      kind = surveyLibtorchUser(file, survey);
    }
    if (!kind.noun.empty())
      ++counts[kind];
  }
  for (const auto &[kind, count] : counts)
    survey.contents.push_back(kind.describe(count));
  return survey;
}

} // namespace tidy
