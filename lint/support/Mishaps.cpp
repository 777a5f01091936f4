#include "lint/support/Mishaps.h"

#include "lint/support/Files.h"

#include "llvm/Support/JSON.h"

namespace tidy {
namespace {

llvm::StringRef mishapInFile(llvm::StringRef text) {
  if (text.contains('\0'))
    return "the file holds zero bytes, as UTF-16 does, so save it as UTF-8";
  if (text.starts_with(lfsPointerStart))
    return "the file is only a Git LFS pointer, so run `git lfs pull`";
  if (text.trim().empty())
    return "the file is empty";
  if (text.ltrim().starts_with_insensitive("<!doctype html") || text.ltrim().starts_with("<html"))
    return "the file is a web page, so download the raw file in its place";
  if (!llvm::json::isUTF8(text))
    return "the file is not UTF-8, so save it as that";
  return "";
}

llvm::StringRef mishapInLine(llvm::StringRef line) {
  auto hasAny = [&](std::initializer_list<llvm::StringRef> characters) {
    return llvm::any_of(characters, [&](llvm::StringRef each) { return line.contains(each); });
  };
  if (line.starts_with("<<<<<<<") || line.starts_with("=======") || line.starts_with(">>>>>>>"))
    return "this line marks a merge conflict, so resolve that";
  if (line.ltrim().starts_with("```"))
    return "this line is the fence of a block in Markdown, so delete it";
  if (hasAny({"\u2018", "\u2019", "\u201C", "\u201D", "\u201E"}))
    return "this line has curly quotes, so type straight ones";
  if (hasAny({"\u00A0", "\u200B", "\u202F", "\u3000", "\uFEFF"}))
    return "this line has a no-break space or another invisible character, so type it again";
  return "";
}

} // namespace

std::string withLikelyCause(llvm::StringRef complaint, llvm::StringRef text, size_t line) {
  text.consume_front("\uFEFF");
  llvm::StringRef cause = mishapInFile(text);
  for (; line > 1; --line)
    text = text.split('\n').second;
  if (cause.empty())
    cause = mishapInLine(text.split('\n').first);
  // A parser misses a block at the line that opens it.
  if (cause.empty() && text.split('\n').second.ltrim(' ').starts_with("\u00A0"))
    cause = "the next line is indented with no-break spaces, so type plain ones";
  return cause.empty() ? complaint.str() : (complaint + "; " + cause).str();
}

} // namespace tidy
