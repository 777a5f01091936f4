// The names and options are those of IPython 9, ipykernel, and common extensions.

#include "passes/source/python/Magics.h"

#include "lint/support/Text.h"

#include "passes/source/python/Lower.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"

namespace tidy::python {
namespace {

StringRef firstLineOf(StringRef text) {
  return text.take_until([](char c) { return c == '\r' || c == '\n'; });
}

StringRef takeWord(StringRef &line) {
  const StringRef word = line.take_until(llvm::isSpace);
  line = line.substr(word.size()).ltrim(" \t");
  return word;
}

/// Whether a line of some other language imports a framework, includes its header, or defines a
/// model.
bool usesFramework(StringRef code) {
  return llvm::any_of(llvm::split(code, '\n'), [](StringRef line) {
    line = line.ltrim();
    const StringRef keyword = takeWord(line);
    const StringRef package =
        line.ltrim("<\"").take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    if (keyword == "def" || keyword == "class")
      return package == "forward" || mayUseFramework(line);
    return isAmongWords(keyword, "import from #include") &&
           (package == "ATen" || frameworkOf(package) != Framework::None);
  });
}

enum class CellBody : uint8_t { Python, Script, OtherLanguage, Prose, Unknown };

/// `header` is the line of a cell magic, after its `%%`.
CellBody bodyUnder(StringRef header) {
  StringRef name = takeWord(header);
  if (statementInMagic(name) || name == "capture")
    return CellBody::Python;
  if (isAmongWords(name, "writefile file"))
    return header.rtrim(" \t\"'").ends_with(".py") ? CellBody::Script : CellBody::OtherLanguage;
  const bool runsProgram = name == "script";
  if (isAmongWords(name, "python python2 python3 pypy") ||
      (runsProgram && (header.contains("python") || header.contains("pypy"))))
    return CellBody::Script;
  if (runsProgram ||
      isAmongWords(name, "! bash cmd cu cuda cython perl R r ruby scala sh shell sx system"))
    return CellBody::OtherLanguage;
  return isAmongWords(
             name, "bigquery fs HTML html javascript js latex markdown md md-sandbox sql SVG svg")
             ? CellBody::Prose
             : CellBody::Unknown;
}

/// Databricks writes a cell's language with one `%`. To IPython, `%sql` with a query is one line.
bool startsWithCellMagic(StringRef code) {
  return code.starts_with("%%") || firstLineOf(code).rtrim() == "%sql" ||
         isAmongWords(code.take_until(llvm::isSpace), "%fs %md %md-sandbox %r %scala %sh");
}

/// Colab lets comments stand above a cell magic.
StringRef afterComments(StringRef code) {
  while ((code = code.ltrim()).starts_with("#"))
    code = code.substr(firstLineOf(code).size());
  return code;
}

class CellSorter {
public:
  explicit CellSorter(StringRef text) : text(text) {}

  void add(const Document::Cell &cell) {
    Passage passage{cell.begin, cell.end, true};
    // One magic may run a cell that starts with another.
    for (StringRef rest = afterComments(text.slice(cell.begin, cell.end));
         startsWithCellMagic(rest); rest = afterComments(rest)) {
      const StringRef header = firstLineOf(rest);
      const StringRef magic = header.take_until(llvm::isSpace);
      rest = rest.substr(header.size());
      const CellBody body = bodyUnder(header.ltrim('%'));
      if (body == CellBody::Unknown)
        passage.unknownMagic = magic;
      if (body == CellBody::Python || body == CellBody::Unknown)
        continue;
      if (body == CellBody::Script)
        scriptOf(header).passages.push_back({offsetOf(rest.begin()), cell.end});
      else if (body == CellBody::OtherLanguage && usesFramework(rest))
        listings.front().gaps.push_back(
            {Gap::OtherProgram, offsetOf(magic.begin()), offsetOf(magic.end()), magic.str()});
      return;
    }
    listings.front().passages.push_back(passage);
  }

  std::vector<Listing> listings{1};

private:
  unsigned offsetOf(const char *place) const { return place - text.data(); }

  Listing &scriptOf(StringRef header) {
    const auto [command, file] = header.rtrim().rsplit(' ');
    const bool appends = isAmongWords("-a", command) || isAmongWords("--append", command);
    size_t &index = byFile[file];
    if (index == 0 || !appends) {
      index = listings.size();
      listings.emplace_back();
    }
    return listings[index];
  }

  StringRef text;
  llvm::StringMap<size_t> byFile;
};

} // namespace

std::vector<Listing> listingsOf(const Document &document) {
  if (document.isScript)
    return {{.passages = {{0, static_cast<unsigned>(document.text().size())}}}};
  if (!document.otherLanguage.empty() && !document.cells.empty()) {
    const Document::Cell &first = document.cells.front();
    return {{.gaps = {{Gap::OtherKernel, first.begin, first.end, document.otherLanguage}}}};
  }
  CellSorter sorter(document.text());
  for (const Document::Cell &cell : document.cells)
    sorter.add(cell);
  return std::move(sorter.listings);
}

bool isAutomagic(StringRef name) {
  return isAmongWords(
      name, "aimport alias alias_magic autoawait autocall automagic autoreload autosave bookmark "
            "cat cd clear code_wrap colors conda config connect_info cp debug dhist dirs "
            "doctest_mode ed edit env gui hist history killbgscripts ldir less lf lk ll load "
            "load_ext loadpy logoff logon logstart logstate logstop ls lsmagic lx macro magic "
            "mamba man matplotlib micromamba mkdir more mv notebook page pastebin pdb pdef pdoc "
            "pfile pinfo pinfo2 pip popd pprint precision prun psearch psource pushd pwd pycat "
            "pylab qtconsole quickref recall rehashx reload_ext rep rerun reset reset_selective rm "
            "rmdir run save sc set_env store sx system tb tensorboard tensorflow_version time "
            "timeit unalias unload_ext uv who who_ls whos xdel xmode");
}

std::optional<StringRef> statementInMagic(StringRef command) {
  const auto optionsWithValue = llvm::StringSwitch<std::optional<StringRef>>(takeWord(command))
                                    .Case("time", "")
                                    .Case("timeit", "nrpv")
                                    .Case("prun", "DlsT")
                                    .Case("debug", "b")
                                    .Cases("lprun", "mprun", "DfmTu")
                                    .Case("memit", "irt")
                                    .Default(std::nullopt);
  if (!optionsWithValue)
    return std::nullopt;
  while (command.starts_with("--") || (command.starts_with("-") && !optionsWithValue->empty()))
    if (const StringRef option = takeWord(command);
        !option.starts_with("--") && option.find_first_of(*optionsWithValue) == option.size() - 1)
      takeWord(command);
  return command;
}

} // namespace tidy::python
