// Finds the code in a notebook. A fix must leave the rest of the file as it is, so this needs the
// place of each character, which LLVM's JSON parser does not keep.

#include "lint/support/Json.h"
#include "lint/support/JsonFile.h"
#include "lint/support/Text.h"
#include "passes/source/python/Document.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::python {
namespace {

/// Takes one character, or one escape, from the front, and returns what it stands for.
std::string takeCharacter(StringRef &string) {
  size_t length = string.starts_with("\\u") ? 6 : string.starts_with("\\") ? 2 : 1;
  if (length == 6 && string.substr(2, 2).lower() >= "d8" && string.substr(2, 2).lower() < "dc" &&
      string.substr(6).starts_with("\\u"))
    length = 12;
  const StringRef taken = string.take_front(length);
  string = string.substr(length);
  if (length == 1)
    return taken.str();
  return llvm::cantFail(llvm::json::parse("\"" + taken.str() + "\"")).getAsString()->str();
}

/// Where the code is. Formats 2 and 3 keep their cells in worksheets.
struct NotebookLayout {
  bool hasWorksheets;
  StringRef sourceKey;
};

/// For each cell, the strings of its source, without their quotes. The JSON must be valid.
std::vector<std::vector<StringRef>> sourceStringsOf(StringRef json, NotebookLayout layout) {
  const size_t cellDepth = layout.hasWorksheets ? 5 : 3;
  std::vector<std::vector<StringRef>> cells;
  // The last key at each level, down to the cells.
  std::array<std::string, 6> keys;
  size_t depth = 0;
  auto isInCells = [&] {
    return keys[cellDepth - 2] == "cells" && (!layout.hasWorksheets || keys[1] == "worksheets");
  };
  for (size_t index = 0; index < json.size(); ++index) {
    const char c = json[index];
    if (c == '{' || c == '[') {
      if (++depth <= cellDepth)
        keys[depth].clear();
      if (depth == cellDepth && isInCells())
        cells.emplace_back();
    } else if (c == '}' || c == ']') {
      --depth;
    } else if (c == '"') {
      const size_t end = endOfJsonString(json, index);
      StringRef string = json.slice(index + 1, end);
      index = end;
      const bool isKey = json.substr(end + 1).ltrim().starts_with(":");
      if (isKey && depth <= cellDepth)
        for (keys[depth].clear(); !string.empty();)
          keys[depth] += takeCharacter(string);
      // Of two equal keys, the later counts.
      if (isKey && depth == 1 && keys[1] == (layout.hasWorksheets ? "worksheets" : "cells"))
        cells.clear();
      if (depth < cellDepth || depth > cellDepth + 1 || !isInCells() ||
          keys[cellDepth] != layout.sourceKey)
        continue;
      if (isKey)
        cells.back().clear();
      else
        cells.back().push_back(string);
    }
  }
  return cells;
}

std::optional<std::vector<const llvm::json::Value *>> cellsOf(const llvm::json::Object &notebook,
                                                              NotebookLayout layout) {
  std::vector<const llvm::json::Value *> cells;
  auto add = [&](const llvm::json::Object *holder) {
    const llvm::json::Array *list = holder ? holder->getArray("cells") : nullptr;
    if (list)
      llvm::append_range(cells, llvm::make_pointer_range(*list));
    return list != nullptr;
  };
  const bool isWhole =
      layout.hasWorksheets
          ? llvm::all_of(*notebook.getArray("worksheets"),
                         [&](const llvm::json::Value &sheet) { return add(sheet.getAsObject()); })
          : add(&notebook);
  return isWhole ? std::optional(cells) : std::nullopt;
}

bool isCellSource(const llvm::json::Value *source) {
  auto isString = [](const llvm::json::Value &value) { return value.getAsString().has_value(); };
  return !source || source->getAsNull() || isString(*source) ||
         (source->getAsArray() && llvm::all_of(*source->getAsArray(), isString));
}

/// Empty if it is Python, or if the notebook does not say.
StringRef otherLanguageOf(const llvm::json::Object &notebook) {
  const llvm::json::Object *metadata = notebook.getObject("metadata");
  for (const auto &[part, key] : {std::pair("kernelspec", "language"), {"language_info", "name"}})
    if (const llvm::json::Object *facts = metadata ? metadata->getObject(part) : nullptr)
      // VS Code writes `plaintext` until a kernel is chosen.
      if (const StringRef language = facts->getString(key).value_or("");
          !language.empty() && language != "plaintext")
        return language.contains_insensitive("python") || language.contains_insensitive("pyspark")
                   ? ""
                   : language;
  return "";
}

} // namespace

llvm::Error Document::readCells() {
  llvm::Expected<llvm::json::Value> parsed = parseJsonFile(bytes);
  if (!parsed)
    return parsed.takeError();
  const llvm::json::Object nothing;
  const llvm::json::Object &notebook = parsed->getAsObject() ? *parsed->getAsObject() : nothing;
  const bool hasWorksheets = notebook.getArray("worksheets") && !notebook.get("cells");
  const int64_t format = notebook.getInteger("nbformat").value_or(0);
  const NotebookLayout layout{hasWorksheets, hasWorksheets ? "input"
                                             : format == 1 ? "code"
                                                           : "source"};
  const auto listed = cellsOf(notebook, layout);
  const auto sources = sourceStringsOf(bytes, layout);
  if (!listed || listed->size() != sources.size())
    return makeError("it has no list of `cells`, as a notebook does");
  otherLanguage = otherLanguageOf(notebook);

  for (auto [index, entry, strings] : llvm::enumerate(*listed, sources)) {
    const llvm::json::Object &cell = entry->getAsObject() ? *entry->getAsObject() : nothing;
    const std::optional<StringRef> type = cell.getString("cell_type");
    if (!type || (type == "code" && !isCellSource(cell.get(layout.sourceKey))))
      return makeError("cell {} needs a `cell_type`, and text as its `{}`", index + 1,
                       layout.sourceKey);
    if (type == "code" && !strings.empty())
      addCell(index + 1, strings, hasWorksheets && !strings.front().ends_with("\\n"));
  }
  return llvm::Error::success();
}

void Document::splitCells() {
  unsigned number = 0;
  for (const StringRef code : llvm::split(bytes, cellEnd))
    if (++number; !code.empty()) {
      const unsigned begin = decoded.size();
      decoded += code.str() + "\n";
      cells.push_back({number, begin, static_cast<unsigned>(decoded.size())});
    }
}

void Document::addCell(unsigned number, llvm::ArrayRef<StringRef> strings, bool lacksLineEnds) {
  const unsigned begin = decoded.size();
  auto append = [&](StringRef character, const char *place) {
    decoded += character;
    fileOffsets.resize(decoded.size(), place - bytes.data());
  };
  for (const StringRef &string : strings) {
    for (StringRef rest = string; !rest.empty();) {
      const char *place = rest.data();
      append(takeCharacter(rest), place);
    }
    if (lacksLineEnds || &string == &strings.back())
      append("\n", string.end());
  }
  const StringRef before = StringRef(bytes).take_front(strings.front().data() - bytes.data() - 1);
  const StringRef space = before.substr(before.rtrim().size());
  cells.push_back({number, begin, static_cast<unsigned>(decoded.size()),
                   before.rtrim().ends_with("[")
                       ? fmt::format(R"({}",{}")", lacksLineEnds ? "" : "\\n", space)
                       : "\\n"});
}

} // namespace tidy::python
