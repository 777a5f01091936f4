#include "tools/common/SourceJob.h"

#include "lint/Files.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

/// Walks a value's fields in one order, to write them or to read them.
class Archive {
public:
  Archive() = default;
  explicit Archive(llvm::StringRef bytes) : isReading(true), input(bytes) {}

  template <typename... Fields>
  void operator()(Fields &...fields) {
    (transfer(fields), ...);
  }

  bool isWhole() const { return !isCutShort && input.empty(); }
  std::string output;

private:
  template <typename Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
  void transfer(Number &number) {
    if (!isReading) {
      output += std::to_string(static_cast<uint64_t>(number)) + ' ';
      return;
    }
    uint64_t read = 0;
    isCutShort |= input.consumeInteger(10, read) || !input.consume_front(" ");
    number = static_cast<Number>(isCutShort ? 0 : read);
  }

  size_t transferSize(size_t size) {
    transfer(size);
    isCutShort |= isReading && size > input.size();
    return isCutShort ? 0 : size;
  }

  void transfer(std::string &text) {
    const size_t size = transferSize(text.size());
    if (!isReading) {
      output += text;
      return;
    }
    text = input.take_front(size);
    input = input.drop_front(size);
  }

  template <typename T>
  void transfer(std::vector<T> &items) {
    items.resize(transferSize(items.size()));
    for (T &item : items)
      transfer(item);
  }

  template <typename T>
  void transfer(std::optional<T> &item) {
    if (transferSize(item.has_value()) > 0)
      transfer(item ? *item : item.emplace());
  }

  template <typename First, typename Second>
  void transfer(std::pair<First, Second> &pair) {
    (*this)(pair.first, pair.second);
  }

  template <typename T>
  void transfer(std::map<std::string, T> &map) {
    std::vector<std::pair<std::string, T>> entries(map.begin(), map.end());
    transfer(entries);
    map = {entries.begin(), entries.end()};
  }

  void transfer(Edit &e) { (*this)(e.offset, e.length, e.text); }
  void transfer(Fix &f) { (*this)(f.safety, f.title, f.reason, f.edits); }
  void transfer(Location &l) { (*this)(l.path, l.line, l.column, l.length, l.text); }
  void transfer(Step &s) { (*this)(s.role, s.text); }
  void transfer(Behaviour &b) { (*this)(b.effect, b.cost, b.source.ref, b.source.evidence); }
  void transfer(Impact &i) { (*this)(i.target, i.behaviour); }
  void transfer(Finding &f) {
    (*this)(f.rule, f.severity, f.message, f.location, f.op, f.chain, f.impacts, f.notes, f.help,
            f.fix);
  }
  void transfer(SourceJob &j) {
    (*this)(j.path, j.flags, j.buildPath, j.isOptional, j.usesCache, j.targets, j.padLength,
            j.overlay);
  }
  void transfer(SourceResult &r) {
    (*this)(r.report.error, r.report.verdicts, r.report.findings, r.isSkipped, r.remark, r.files);
  }

  bool isReading = false;
  bool isCutShort = false;
  llvm::StringRef input;
};

template <typename Message>
std::string write(Message &message) {
  Archive archive;
  archive(message);
  return archive.output;
}

template <typename Message>
bool read(llvm::StringRef bytes, Message &message) {
  Archive archive(bytes);
  archive(message);
  return archive.isWhole();
}

bool hasExtension(llvm::StringRef path, std::initializer_list<llvm::StringRef> extensions) {
  return llvm::is_contained(extensions, llvm::sys::path::extension(path).lower());
}

} // namespace

std::string encode(SourceJob job) { return write(job); }
std::string encode(SourceResult result) { return write(result); }
bool decode(llvm::StringRef bytes, SourceJob &job) { return read(bytes, job); }
bool decode(llvm::StringRef bytes, SourceResult &result) { return read(bytes, result); }

std::string findCompilationDatabase(llvm::StringRef path) {
  return findAbove(path,
                   {"compile_commands.json", "compile_flags.txt", "build/compile_commands.json",
                    "build/Release/compile_commands.json", "build/Debug/compile_commands.json",
                    "cmake-build-release/compile_commands.json",
                    "cmake-build-debug/compile_commands.json"});
}

bool isCxxSource(llvm::StringRef path) {
  return hasExtension(path, {".cpp", ".cc", ".cxx", ".c++"});
}
bool isCxxHeader(llvm::StringRef path) { return hasExtension(path, {".h", ".hpp", ".hh", ".hxx"}); }
bool isCudaSource(llvm::StringRef path) { return hasExtension(path, {".cu", ".cuh"}); }

} // namespace tidy
