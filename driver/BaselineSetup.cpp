#include "driver/BaselineSetup.h"

#include "lint/settings/Settings.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <filesystem>

namespace tidy {
namespace {

/// Under any other name it may be a trial, which must not hide findings from then on.
constexpr llvm::StringRef usualName = "tensor-tidy-baseline.json";

/// JSON's strings are TOML's too.
std::string tomlString(llvm::StringRef text) {
  std::string result;
  llvm::raw_string_ostream(result) << llvm::json::Value(validUtf8(text));
  return result;
}

/// A key of the top level must come before any table, so it goes above the first line that is no
/// comment, or below that if it gives the format.
llvm::Error addSetting(const std::string &settings, llvm::StringRef setting) {
  const auto buffer = llvm::MemoryBuffer::getFile(settings);
  if (!buffer)
    return llvm::errorCodeToError(buffer.getError());
  if (const auto permissions = llvm::sys::fs::getPermissions(settings);
      permissions && !(*permissions & llvm::sys::fs::all_write))
    return makeError("it is read-only");
  const llvm::StringRef text = (*buffer)->getBuffer();
  llvm::StringRef rest = text;
  rest.consume_front("\xEF\xBB\xBF");
  const size_t start = text.size() - rest.size();
  while (rest.ltrim().starts_with("#"))
    rest = rest.ltrim().split('\n').second;
  if (rest.ltrim().starts_with("format"))
    rest = rest.ltrim().split('\n').second;
  const llvm::StringRef before = text.drop_back(rest.size());
  const llvm::StringRef lineEnd = text.detectEOL() == "\r\n" ? "\r\n" : "\n";
  return replaceFile(settings,
                     fmt::format("{}{}{}{}{}", before,
                                 before.size() == start || before.ends_with("\n") ? "" : lineEnd,
                                 setting, lineEnd, rest));
}

} // namespace

std::string setUpBaseline(const Options &options) {
  const std::string &baseline = options.baselineToWrite;
  const std::string first = options.givenPaths().front();
  const std::string path =
      !options.config.empty()
          ? options.config
          : SettingsFile::findFor(llvm::sys::fs::is_directory(first) ? first + "/file" : first);
  const SettingsFile settings =
      llvm::expectedToOptional(SettingsFile::read(path)).value_or(SettingsFile());
  if (!settings.baseline.empty() && realPath(settings.baseline) == realPath(baseline))
    return "";

  const std::string shown = path.empty() ? settingsFileName.str() : displayedPath(path);
  const std::string relative =
      std::filesystem::path(absolutePath(baseline))
          .lexically_relative(std::filesystem::path(absolutePath(shown)).parent_path());
  std::string lines = "`baseline = " + tomlString(relative) + "`";
  const bool needsTargets = !options.targets.empty() && options.targets != settings.base.targets;
  if (!path.empty() && settings.baseline.empty() && relative == usualName && !needsTargets &&
      !llvm::errorToBool(addSetting(path, llvm::StringRef(lines).trim('`'))))
    return fmt::format("added {} to {}; commit both files", lines, shown);

  if (needsTargets)
    lines += fmt::format(" and `targets = [{}]`",
                         llvm::join(llvm::map_range(options.targets, tomlString), ", "));
  return fmt::format(
      "to use it, pass `--baseline {}`; or, for the hook and the editors too, put {} "
      "at the top of {}{}",
      shellWord(baseline), lines, path.empty() ? "a new " : "", shown);
}

} // namespace tidy
