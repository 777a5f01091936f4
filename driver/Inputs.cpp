#include "driver/Inputs.h"

#include "driver/Includes.h"
#include "driver/Walk.h"
#include "driver/graph/Formats.h"
#include "driver/source/SourceJob.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "passes/graph/support/NodeSubject.h"
#include "passes/source/python/Document.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

/// Reads each settings file once, and shares a configuration among the files that have the same.
class Configurations {
public:
  explicit Configurations(const Options &options) : options(options) {}

  llvm::Expected<bool> excludes(llvm::StringRef path, bool isFolder) {
    std::shared_ptr<const SettingsFile> file;
    if (llvm::Error error = fileFor(path, file))
      return error;
    return file->excluded.covers(absolutePath(path), isFolder);
  }

  llvm::Expected<std::shared_ptr<const Configuration>> of(llvm::StringRef path) {
    std::shared_ptr<const SettingsFile> file;
    if (llvm::Error error = fileFor(path, file))
      return error;
    std::shared_ptr<const Configuration> &shared = known[{file.get(), file->overridesFor(path)}];
    if (shared)
      return shared;
    Settings settings = file->settingsFor(path);
    settings.apply({options.targets, options.select, options.ignore});
    llvm::Expected<Configuration> configuration = Configuration::of(settings, &onnxLexicon());
    if (!configuration)
      return configuration.takeError();
    configuration->file = file;
    return shared = std::make_shared<Configuration>(std::move(*configuration));
  }

private:
  llvm::Error fileFor(llvm::StringRef path, std::shared_ptr<const SettingsFile> &file) {
    auto &nearest = byFolder[llvm::sys::path::parent_path(absolutePath(path))];
    if (!nearest) {
      const std::string name =
          options.config.empty() ? SettingsFile::findFor(path) : options.config;
      if (!byName.contains(name)) {
        llvm::Expected<SettingsFile> read = SettingsFile::read(name);
        if (!read && options.config.empty())
          return makeError("{}", withDisplayedPaths(llvm::toString(read.takeError())));
        if (!read)
          return read.takeError();
        byName[name] = std::make_shared<SettingsFile>(std::move(*read));
      }
      nearest = byName[name];
    }
    file = nearest;
    return llvm::Error::success();
  }

  const Options &options;
  llvm::StringMap<std::shared_ptr<const SettingsFile>> byFolder;
  llvm::StringMap<std::shared_ptr<const SettingsFile>> byName;
  std::map<std::pair<const SettingsFile *, std::vector<size_t>>,
           std::shared_ptr<const Configuration>>
      known;
};

bool isCxx(llvm::StringRef path) { return isCxxSource(path) || isCxxHeader(path); }

/// A hook gets each file with no extension, since it may be a script.
bool isOtherFile(const std::string &path) {
  return llvm::sys::fs::is_regular_file(path) && !hasModelExtension(path) && !isCompiled(path) &&
         !python::isPython(path) && !llvm::expectedToOptional(openModel(path));
}

class InputFinder {
public:
  explicit InputFinder(const Options &options) : options(options), configurations(options) {}

  llvm::Error addGiven(const std::string &name) {
    if (!options.modelFile.empty()) {
      inputs.push_back({name, Input::Model});
      return llvm::Error::success();
    }
    const bool isFolder = llvm::sys::fs::is_directory(name);
    if (options.forcesExclude) {
      llvm::Expected<bool> isExcluded = configurations.excludes(name, isFolder);
      if (!isExcluded || *isExcluded)
        return isExcluded.takeError();
    }
    if (isFolder)
      return addFolder(name);
    if (options.forcesExclude && isCxx(name))
      return addIfItUsesTorch(name);
    if (options.forcesExclude && isOtherFile(name))
      return llvm::Error::success();
    if (python::isPython(name) && isLfsPointer(name))
      addFound(name, /*usesTorch=*/false);
    else if (python::isPython(name))
      inputs.push_back({name, options.forcesExclude ? Input::OptionalSource : Input::Source});
    else
      inputs.push_back({name, isCompiled(name) ? Input::Source : Input::Model});
    return llvm::Error::success();
  }

  llvm::Expected<std::vector<Input>> finish() {
    llvm::StringSet<> models;
    for (const Input &input : inputs)
      if (input.kind == Input::Model)
        models.insert(absolutePath(input.path));
    llvm::erase_if(inputs, [&](const Input &input) {
      return input.kind == Input::Skipped &&
             (models.contains(absolutePath(input.path)) || isCheckedAnyway(input.path));
    });
    llvm::StringSet<> seen;
    llvm::erase_if(inputs, [&](const Input &input) { return !seen.insert(input.path).second; });
    for (Input &input : inputs)
      if (llvm::Error error = configurations.of(input.path).moveInto(input.configuration))
        return error;
    return std::move(inputs);
  }

private:
  /// It is named too, or is a link into a folder that is searched.
  bool isCheckedAnyway(const std::string &path) const {
    return llvm::any_of(options.givenPaths(), [&](const std::string &given) {
      return llvm::sys::fs::equivalent(path, given) ||
             (llvm::sys::fs::is_symlink_file(path) && llvm::sys::fs::is_directory(path) &&
              liesIn(realPath(path), realPath(given)));
    });
  }

  llvm::Expected<FolderContents> list(llvm::StringRef folder,
                                      IgnoredFiles wanted = IgnoredFiles::None) {
    return searchFolder(
        folder,
        [&](llvm::StringRef path, bool isFolder) {
          return configurations.excludes(path, isFolder);
        },
        wanted);
  }

  void addFound(const std::string &file, bool usesTorch) {
    if (hasModelExtension(file))
      inputs.push_back({file, Input::Model});
    else if (isLfsPointer(file))
      inputs.push_back(
          {file, Input::Unreadable, {}, "this is a Git LFS pointer; run `git lfs pull`"});
    else if (const llvm::StringRef dialect = uncheckedDialectOf(file);
             usesTorch && !dialect.empty())
      inputs.push_back(
          {file,
           Input::Skipped,
           {},
           fmt::format("it is {} source that uses torch; add it to `exclude` to accept that",
                       dialect)});
    else if (usesTorch && !python::isPython(file))
      inputs.push_back({file, isCxxHeader(file) ? Input::HeaderIfUnseen : Input::Source});
    // A C++ file may get to torch through a header outside the folder.
    else if (python::isPython(file) ||
             (isCxxSource(file) && (options.compilerFlags || !options.buildPath.empty() ||
                                    !findCompilationDatabase(file).empty())))
      inputs.push_back({file, Input::OptionalSource});
  }

  llvm::Error addFolder(llvm::StringRef folder) {
    // Whoever names a folder of exports means its models. Elsewhere, ignored ones are checkpoints.
    const bool isNamed = !options.forcesExclude && folder.rtrim('/') != ".";
    llvm::Expected<FolderContents> found =
        list(folder, isNamed ? IgnoredFiles::ModelsOfSubfolder : IgnoredFiles::None);
    if (!found)
      return found.takeError();
    const llvm::StringSet<> users = Includes(found->files).usersOfTorch();
    for (const std::string &file : found->files)
      addFound(file, users.contains(file));
    for (const auto &[path, reason, isFailure] : found->omissions)
      inputs.push_back({path, isFailure ? Input::Unreadable : Input::Skipped, {}, reason});
    for (const std::string &model : found->ignored)
      inputs.push_back({model,
                        Input::Skipped,
                        {},
                        "git ignores it; name it to check it, or add it to `exclude`"});
    return llvm::Error::success();
  }

  /// A hook is given every file of a commit, and the header that leads to torch may not be one.
  llvm::Error addIfItUsesTorch(const std::string &file) {
    const bool isDirect =
        !llvm::sys::fs::exists(file) || Includes(file).usersOfTorch().contains(file);
    if (!isDirect && !allUsers) {
      llvm::Expected<FolderContents> found = list(".");
      if (!found)
        return found.takeError();
      llvm::transform(found->files, found->files.begin(), absolutePath);
      allUsers = Includes(found->files).usersOfTorch();
    }
    addFound(file, isDirect || allUsers->contains(absolutePath(file)));
    return llvm::Error::success();
  }

  const Options &options;
  Configurations configurations;
  std::optional<llvm::StringSet<>> allUsers;
  std::vector<Input> inputs;
};

} // namespace

llvm::Expected<std::shared_ptr<const Configuration>> configurationFor(llvm::StringRef path,
                                                                      const Options &options) {
  return Configurations(options).of(path);
}

std::vector<std::string> sourcesIn(llvm::StringRef folder, const Options &options) {
  Configurations configurations(options);
  FolderContents found =
      llvm::cantFail(searchFolder(folder, [&](llvm::StringRef path, bool isFolder) {
        return llvm::expectedToOptional(configurations.excludes(path, isFolder)).value_or(false);
      }));
  std::erase_if(found.files, hasModelExtension);
  return std::move(found.files);
}

llvm::Expected<std::vector<Input>> findInputs(const Options &options) {
  InputFinder finder(options);
  for (const std::string &name : options.givenPaths())
    if (llvm::Error error = finder.addGiven(name))
      return error;
  return finder.finish();
}

std::vector<std::string> ignoredInputs(const Options &options) {
  Configurations configurations(options);
  auto isExcluded = [&](llvm::StringRef path, bool isFolder) {
    return configurations.excludes(path, isFolder);
  };
  std::vector<std::string> ignored;
  for (const std::string &folder : options.givenPaths())
    if (auto found = llvm::expectedToOptional(searchFolder(folder, isExcluded, IgnoredFiles::All)))
      llvm::append_range(ignored, found->ignored);
  return ignored;
}

bool Options::walks(llvm::StringRef path) const {
  return llvm::any_of(givenPaths(), [&](const std::string &given) {
    return path.starts_with(llvm::StringRef(absolutePath(given)).rtrim('/').str() + "/");
  });
}

Pins pinsFor(const Configuration &configuration, const Pins &given) {
  Pins pins = given;
  for (auto [kind, table] : llvm::enumerate(configuration.settings.pins))
    for (const auto &[name, value] : table)
      pins.pins.push_back(
          {.kind = static_cast<Pins::Kind>(kind), .name = name, .value = value, .isDefault = true});
  return pins;
}

} // namespace tidy
