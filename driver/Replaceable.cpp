#include "driver/Replaceable.h"

#include "lint/support/JsonFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

namespace tidy {
namespace {

std::string withoutColours(llvm::StringRef text) {
  std::string plain;
  while (!text.empty()) {
    const auto [before, rest] = text.split('\x1b');
    plain += before;
    text = rest.split('m').second;
  }
  return plain;
}

bool isTextReport(llvm::StringRef text) {
  if (text.starts_with("Workload of ") && text.split('\n').second.starts_with("  Parameters "))
    return true;
  // The verdict comes last, and goes on in indented lines if there are many targets.
  llvm::StringRef last;
  for (llvm::StringRef line : llvm::split(text, '\n'))
    if (!line.empty() && !line.starts_with(" "))
      last = line;
  return llvm::Regex("^Verdict: ($|none \\(|(blocked|degraded|unknown|no-known-blocker) on )")
      .match(last);
}

bool isAnnotations(llvm::StringRef text) {
  return llvm::all_of(llvm::split(text.rtrim('\n'), '\n'), [](llvm::StringRef line) {
    return line.starts_with("::") && line.split(' ').second.starts_with("title=tensor-tidy");
  });
}

bool isJsonReport(llvm::StringRef file) {
  const auto root = llvm::expectedToOptional(readJsonFile(file));
  const llvm::json::Object *object = root ? root->getAsObject() : nullptr;
  if (!object)
    return false;
  if (object->getInteger("schema"))
    return (object->get("files") && object->get("findings")) ||
           (object->get("question") && object->get("workload"));
  const llvm::json::Array *runs = object->getArray("runs");
  object = runs && runs->size() == 1 ? runs->front().getAsObject() : nullptr;
  for (llvm::StringRef key : {"tool", "driver"})
    object = object ? object->getObject(key) : nullptr;
  return object && object->getString("name") == "tensor-tidy";
}

} // namespace

bool isPlainText(llvm::StringRef bytes) {
  return llvm::none_of(
             bytes, [](unsigned char c) { return c < ' ' && !llvm::isSpace(c) && c != '\x1b'; }) &&
         llvm::json::isUTF8(bytes);
}

bool isEarlierReport(llvm::StringRef file, llvm::StringRef bytes) {
  // A patch is in the encoding of its sources.
  if (bytes.starts_with("--- a/"))
    return bytes.split('\n').second.starts_with("+++ b/");
  if (!isPlainText(bytes))
    return false;
  if (bytes.starts_with("<!DOCTYPE html>"))
    return bytes.contains(R"(<h1><span class="faint">tensor-tidy )");
  return (bytes.starts_with("{") && isJsonReport(file)) || isAnnotations(bytes) ||
         isTextReport(withoutColours(bytes));
}

llvm::StringRef whyTextIsKept(llvm::StringRef file, llvm::StringRef text) {
  const std::string extension = llvm::sys::path::extension(file).lower();
  const std::string stem = llvm::sys::path::stem(file).lower();
  if (!llvm::is_contained(
          {".txt", ".log", ".out", ".json", ".sarif", ".html", ".htm", ".diff", ".patch"},
          extension))
    return "a file that is no earlier report, and is not named like one";
  const llvm::StringRef start = text.take_front(4096);
  if (llvm::Regex("^[<[:space:]]*ir_version *:").match(start))
    return "a model";
  if (start.find_first_not_of("0123456789+-.eEnaif,;[] \t\r\n") == llvm::StringRef::npos &&
      llvm::count_if(start, llvm::isDigit) > 1)
    return "a table of numbers, which may be weights";
  if (llvm::StringRef(stem).contains("report"))
    return "";
  if (start.ltrim().starts_with("<") && extension.starts_with(".htm"))
    return "another program's page";
  // Too many programs keep their settings in JSON to list the names.
  if (extension == ".json" && llvm::Regex("^(\xEF\xBB\xBF)?[[:space:]]*[[{/]").match(text))
    return "another program's JSON";
  const llvm::Regex projectText("^(cmakelists|cmakecache|conanfile|meson_options|runtime|packages|"
                                "readme|licen[cs]e|notice|copying|merges|tokens)$|"
                                "requirements|constraints|vocab|labels|classes");
  const bool isListOfPackages =
      llvm::sys::path::filename(llvm::sys::path::parent_path(file)) == "requirements";
  return extension == ".txt" && (projectText.match(stem) || isListOfPackages)
             ? "a build, settings or data file of the project"
             : "";
}

} // namespace tidy
