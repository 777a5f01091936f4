#include "driver/Outputs.h"

#include "driver/Replaceable.h"
#include "driver/graph/Formats.h"
#include "driver/source/SourceJob.h"
#include "lint/settings/Settings.h"
#include "lint/support/Files.h"
#include "lint/support/JsonFile.h"
#include "lint/support/Text.h"
#include "onnx_import/ModelFile.h"
#include "passes/source/python/Document.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

bool isSourceName(llvm::StringRef file) {
  return isCompiled(file) || python::isPython(file) ||
         llvm::is_contained({".c", ".inc", ".inl", ".ipp", ".tpp", ".pyi", ".pyx"},
                            path::extension(file).lower());
}

/// What a name is kept for, whether or not there is such a file yet: a second run would find one.
llvm::StringRef purposeOfName(llvm::StringRef file, Output::Kind kind) {
  if (isSourceName(file))
    return "a source file";
  if (file.ends_with_insensitive(".toml"))
    return "a settings or target file";
  if (llvm::is_contained({"compile_commands.json", "compile_flags.txt"}, path::filename(file)))
    return "a compilation database";
  if (llvm::errorToBool(requireRewritable(file)))
    return "an archive of `torch.export`";
  return kind != Output::Model && hasModelExtension(file) ? "a model" : "";
}

/// Which of the files that a project keeps this text is, if any.
llvm::StringRef purposeOfText(llvm::StringRef file, llvm::StringRef text) {
  if (text.starts_with("#!"))
    return "a script";
  if (text.starts_with(lfsPointerStart))
    return "a Git LFS pointer";
  if (holdsToml(file))
    return "a settings or target file";
  const auto root = llvm::expectedToOptional(readJsonFile(file));
  const llvm::json::Object *object = root ? root->getAsObject() : nullptr;
  if (object && object->get("format") && object->get("findings"))
    return "a baseline";
  return object && object->get("schema") && object->get("models") ? "a manifest of buckets" : "";
}

/// A model's weights lie in its folder or below, so these are all that could read the file.
std::vector<std::string> modelsAbove(llvm::StringRef file) {
  std::vector<std::string> models;
  for (llvm::StringRef folder = path::parent_path(file); !folder.empty();
       folder = path::parent_path(folder)) {
    const size_t nearer = models.size();
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; entry != end && !error;
         entry.increment(error))
      if (ModelFile::hasExtension(entry->path()) && fs::is_regular_file(entry->path()))
        models.push_back(entry->path());
    llvm::sort(llvm::drop_begin(models, nearer));
  }
  return models;
}

class Guard {
public:
  Guard(llvm::ArrayRef<Output> outputs, llvm::ArrayRef<std::string> inputs) : inputs(inputs) {
    for (const Output &output : outputs)
      if (output.kind == Output::Model) {
        replacedModels.push_back(realPath(output.path));
        if (output.isInManifest && fs::is_regular_file(output.path))
          if (const auto model = llvm::expectedToOptional(ModelFile::open(output.path)))
            areBucketsMarked |= model->isRewritten();
      }
  }

  llvm::Error check(const Output &output) {
    const std::string shown =
        output.kind == Output::Weights ? displayedPath(output.path) : output.path;
    if (fs::exists(output.path) && !fs::is_regular_file(output.path)) {
      if (output.kind == Output::Report && !fs::is_directory(output.path))
        return llvm::Error::success();
      return makeError("cannot write {}: it is a folder or a device", shown);
    }
    // Writers follow links, so what counts is where the path leads.
    const std::string place = realPath(output.path);
    if (!fs::is_directory(path::parent_path(place)))
      return makeError("cannot write {}: there is no such folder", shown);
    if (!places.insert(place).second)
      return makeError("two of the results would both be written to {}", shown);

    const llvm::StringRef flag = output.kind == Output::Baseline ? "--write-baseline" : output.flag;
    std::string loss = fs::exists(place) ? lossAt(place, output) : "";
    if (loss.empty() && output.kind >= Output::Weights && fs::is_symlink_file(output.path))
      loss = "a link";
    if (!loss.empty())
      return makeError(
          "writing {} would overwrite {}; name another file with `{}`, or move that one", shown,
          loss, flag);
    for (llvm::StringRef name : {output.path, place})
      if (const llvm::StringRef purpose = purposeOfName(name, output.kind); !purpose.empty())
        return makeError("cannot write {}: that name is for {}; give another with `{}`", shown,
                         purpose, flag);
    return llvm::Error::success();
  }

private:
  bool holdsWeightsOf(llvm::StringRef file, const std::string &model) {
    const auto [known, isNew] = weightsByModel.try_emplace(model);
    if (isNew && !isSourceName(model))
      if (const auto opened = llvm::expectedToOptional(ModelFile::open(model)))
        known->second = opened->weightFiles();
    return llvm::any_of(known->second,
                        [&](const std::string &weights) { return fs::equivalent(weights, file); });
  }

  /// What would be lost if the file at `place` were replaced; empty if nothing would.
  std::string lossAt(const std::string &place, const Output &output) {
    for (const std::string &input : inputs)
      if (fs::equivalent(place, input))
        return "the input " + input;
    for (const std::string &input : inputs)
      if (holdsWeightsOf(place, input))
        return "the weights of " + input;
    for (llvm::StringRef name : {output.path, place})
      if (const llvm::StringRef purpose = purposeOfName(name, output.kind); !purpose.empty())
        return purpose.str();
    if (const auto model = llvm::expectedToOptional(ModelFile::open(place))) {
      if (output.kind != Output::Model)
        return "a model";
      return model->isRewritten() || (output.isInManifest && !areBucketsMarked)
                 ? ""
                 : "a model that is not marked as a result of `fix`";
    }
    const auto buffer =
        llvm::MemoryBuffer::getFile(place, /*IsText=*/false, /*RequiresNullTerminator=*/false);
    if (!buffer)
      return "a file that cannot be read";
    return lossOf((*buffer)->getBuffer(), place, output);
  }

  std::string lossOf(llvm::StringRef bytes, const std::string &place, const Output &output) {
    const bool isText = isPlainText(bytes);
    const bool isReport = isEarlierReport(place, bytes);
    // Weights can look like anything, so the models are asked unless it is a report or lines of
    // text.
    if (output.kind == Output::Weights ||
        !(isReport || bytes.empty() || (isText && bytes.ends_with("\n"))))
      for (const std::string &name : {absolutePath(output.path), place})
        for (const std::string &model : modelsAbove(name))
          if (!(output.kind == Output::Weights &&
                llvm::is_contained(replacedModels, realPath(model))) &&
              holdsWeightsOf(place, model))
            return "the weights of " + displayedPath(model);

    if (output.kind == Output::Manifest)
      return output.isInManifest ? "" : "a file that is not the manifest of these models";
    if (output.kind == Output::Weights) {
      const bool isEarlier = bytes.starts_with(gatheredWeightsMark) ||
                             llvm::any_of(replacedModels, [&](const std::string &model) {
                               return holdsWeightsOf(place, model);
                             });
      return isEarlier ? "" : "a file that `fix` did not write";
    }
    if (bytes.empty())
      return "";
    const llvm::StringRef purpose = isText ? purposeOfText(place, bytes) : "";
    if (output.kind == Output::Baseline && bytes.contains("\n<<<<<<<"))
      return "a file with a merge conflict (take either side first)";
    if (output.kind == Output::Baseline)
      return purpose == "a baseline" ? "" : "a file that cannot be read as a baseline";
    if (!purpose.empty())
      return purpose.str();
    if (isReport ||
        (output.kind == Output::Model && llvm::StringRef(place).ends_with_insensitive(".onnx")))
      return "";
    return isText ? whyTextIsKept(place, bytes).str() : "a binary file, which may hold weights";
  }

  llvm::ArrayRef<std::string> inputs;
  std::vector<std::string> replacedModels;
  /// Then one without the mark has been put in a bucket's place since.
  bool areBucketsMarked = false;
  llvm::StringSet<> places;
  llvm::StringMap<std::vector<std::string>> weightsByModel;
};

} // namespace

llvm::Error guardOutputs(llvm::ArrayRef<Output> outputs, llvm::ArrayRef<std::string> inputs) {
  Guard guard(outputs, inputs);
  for (const Output &output : outputs)
    if (llvm::Error error = guard.check(output))
      return error;
  return llvm::Error::success();
}

FixableArea::FixableArea(llvm::ArrayRef<std::string> givenPaths) : roots{realPath(".")} {
  for (const std::string &given : givenPaths) {
    const std::string folder = realPath(fs::is_directory(given) ? given : pathBeside(given, "."));
    roots.insert(realPath(given));
    roots.insert(folder);
    if (const std::string repository = findAbove(folder + "/.git", {".git"}); !repository.empty())
      roots.insert(path::parent_path(repository).str());
  }
}

bool FixableArea::holds(llvm::StringRef file) const {
  while (!file.empty() && !roots.contains(file.str()))
    file = path::parent_path(file);
  return !file.empty();
}

} // namespace tidy
