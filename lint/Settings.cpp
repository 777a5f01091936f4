#include "lint/Settings.h"

#include "lint/Files.h"
#include "lint/Rule.h"
#include "lint/TomlFile.h"

#include "llvm/Support/MemoryBuffer.h"

namespace tidy {

using namespace toml_file;

llvm::Expected<Configuration> Configuration::of(const Settings &settings) {
  Configuration result{settings};
  if (llvm::Error error = loadTargets(settings.targets).moveInto(result.targets))
    return error;
  if (llvm::Error error = selectRules(settings.select, settings.ignore).moveInto(result.rules))
    return error;
  return result;
}

std::string findSettingsFile(llvm::StringRef path) { return findAbove(path, {"tensor-tidy.toml"}); }

llvm::Expected<Settings> readSettings(llvm::StringRef path) {
  if (path.empty())
    return Settings();
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return makeError("cannot read {}: {}", path, buffer.getError().message());
  return parseFile({path, (*buffer)->getBuffer()}, [](const toml::table &root) {
    Fields file(root, {"format", "targets", "select", "ignore", "pad-length"});
    Settings settings{file.optionalTexts("targets"), file.optionalTexts("select"),
                      file.optionalTexts("ignore")};
    if (file.has("targets"))
      orReject(loadTargets(settings.targets), file["targets"]);
    for (std::string_view key : {"select", "ignore"})
      if (file.has(key))
        orReject(selectRules(file.texts(key), {}), file[key]);
    if (file.has("pad-length")) {
      settings.padLength = valueOf<int64_t>(file["pad-length"], "an integer");
      if (settings.padLength < 1)
        reject(file["pad-length"], "expected a length of at least 1");
    }
    return settings;
  });
}

} // namespace tidy
