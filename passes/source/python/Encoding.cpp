#include "passes/source/python/Encoding.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"

#include <iconv.h>

namespace tidy::python {
namespace {

using llvm::StringRef;

/// The name in a comment on the first line, or on the second if the first holds no code.
StringRef codingNameIn(StringRef bytes) {
  for (int count = 0; count < 2; ++count) {
    StringRef line = bytes.take_until([](char c) { return c == '\r' || c == '\n'; });
    bytes = bytes.substr(line.size());
    bytes = bytes.substr(bytes.starts_with("\r\n") ? 2 : 1);
    line = line.ltrim(" \t\f");
    if (!line.empty() && line.front() != '#')
      break;
    while (!(line = line.split("coding").second).empty())
      if (const StringRef name = line.substr(1).ltrim(" \t").take_while(
              [](char c) { return llvm::isAlnum(c) || StringRef("-_.").contains(c); });
          (line.front() == ':' || line.front() == '=') && !name.empty())
        return name;
  }
  return "";
}

/// Python and iconv punctuate the same names differently.
std::string lettersAndDigitsOf(StringRef name) {
  std::string kept = name.lower();
  std::erase_if(kept, [](char c) { return !llvm::isAlnum(c); });
  return kept;
}

const llvm::StringMap<std::string> &iconvNames() {
  static const llvm::StringMap<std::string> names = [] {
    llvm::StringMap<std::string> all;
    iconvlist(
        [](unsigned count, const char *const *aliases, void *table) {
          for (const char *alias : llvm::ArrayRef(aliases, count))
            (*static_cast<decltype(all) *>(table))[lettersAndDigitsOf(alias)] = alias;
          return 0;
        },
        &all);
    return all;
  }();
  return names;
}

/// For the names in Python's `encodings` package that iconv lacks, or gives another meaning.
std::string iconvSpellingOf(StringRef name) {
  // As `850`, `ibm858` and `csWindows1252`.
  const StringRef number = name.drop_while(llvm::isAlpha).ltrim('0');
  const bool isCodePage = !number.empty() && llvm::all_of(number, llvm::isDigit) &&
                          llvm::is_contained({"", "cp", "ms", "ibm", "csibm", "ccsid", "cswindows"},
                                             name.take_while(llvm::isAlpha));
  return llvm::StringSwitch<std::string>(name)
      .StartsWith("utf8", "utf8")
      .Cases("u8", "utf", "csutf8", "cp65001", "utf8")
      .Case("646", "ascii")
      .Cases("latin", "8859", "iso8859", "charmap", "latin1")
      // Emacs adds the kind of line end.
      .Cases("latin1unix", "latin1dos", "latin1mac", "isolatin1", "isolatin1unix", "iso88591unix",
             "iso88591dos", "latin1")
      // In iconv's Shift JIS, a backslash is a yen sign.
      .Cases("shiftjis", "sjis", "csshiftjis", "mskanji", "windows31j", "cp932")
      .Cases("shiftjis2004", "sjis2004", "sjisx0213", "shiftjisx0213")
      .Cases("eucjis2004", "jisx0213", "eucjisx0213")
      .Case("ujis", "eucjp")
      .Cases("iso2022jp2004", "iso2022jpext", "iso2022jp3")
      .Cases("korean", "ksc5601", "ksc56011987", "ksc56011989", "csksc56011987", "isoir149",
             "ksx1001", "cp949")
      .Cases("chinese", "gb231280", "gb23121980", "eucgb2312cn", "csiso58gb231280", "isoir58",
             "csgbk", "gbk")
      .Case("gb180302000", "gb18030")
      .Case("big5tw", "big5")
      .Cases("950", "cp950", "ms950", "big52003")
      .Case("hkscs", "big5hkscs")
      .Case("l9", "latin9")
      .Case("thai", "iso885911")
      .Case("kz1048", "rk1048")
      .Cases("maclatin2", "maccenteuro", "maccentraleurope")
      .Case("macromanian", "macromania")
      // These have one byte to a character, so Latin-1 keeps the code and the bytes as they are.
      .Cases("cp720", "cp1006", "macfarsi", "palmos", "latin1")
      .Default(isCodePage ? "cp" + number.str() : name.str());
}

/// Leaves in `rest` whatever follows the first character that does not convert.
std::string convertText(StringRef &rest, const std::string &from, const std::string &to) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open(to.c_str(), from.c_str()),
                                                          iconv_close);
  // A character, with the sequences that shift to it and back.
  constexpr size_t mostBytes = 8;
  std::string result(mostBytes * (rest.size() + 1), '\0');
  char *input = const_cast<char *>(rest.data());
  char *output = result.data();
  size_t unread = rest.size();
  size_t room = result.size();
  iconv(converter.get(), &input, &unread, &output, &room);
  iconv(converter.get(), nullptr, nullptr, &output, &room);
  rest = rest.take_back(unread);
  return result.substr(0, result.size() - room);
}

} // namespace

llvm::Expected<Encoding> Encoding::declaredIn(StringRef bytes) {
  Encoding encoding;
  encoding.name = codingNameIn(bytes);
  const std::string spelling = iconvSpellingOf(lettersAndDigitsOf(encoding.name));
  if (encoding.name.empty() || spelling == "utf8")
    return encoding;
  encoding.iconvName = iconvNames().lookup(spelling);
  if (encoding.iconvName.empty())
    return makeError("its coding line names `{}`, which is no known encoding; correct the name, or "
                     "save the file as UTF-8 without that line",
                     encoding.name);
  return encoding;
}

llvm::Expected<std::string> Encoding::decode(StringRef bytes) const {
  std::string text = convertText(bytes, iconvName, "UTF-8");
  if (!bytes.empty())
    return makeError("line {}: the text is not `{}`, as the coding line says; correct that line",
                     llvm::count(text, '\n') + 1, name);
  return text;
}

std::string Encoding::encode(StringRef text) const { return convertText(text, "UTF-8", iconvName); }

} // namespace tidy::python
