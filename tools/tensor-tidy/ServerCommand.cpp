// A language server for Python. A check takes milliseconds, so each message is answered in turn.

#include "driver/Workspace.h"
#include "fixits/text/EditedText.h"
#include "lint/report/Report.h"
#include "lint/support/Text.h"
#include "tools/tensor-tidy/Commands.h"
#include "tools/tensor-tidy/JsonRpc.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace tidy {
namespace {

namespace lsp = mlir::lsp;
using llvm::json::Array;
using llvm::json::Object;

constexpr llvm::StringRef fixAllKind = "source.fixAll.tensor-tidy";

/// Converts between byte offsets and the protocol's lines and UTF-16 columns.
class Lines {
public:
  explicit Lines(llvm::StringRef text) : text(text) {
    for (size_t index = 0; index < text.size(); ++index)
      if (text[index] == '\n' || (text[index] == '\r' && !text.substr(index).starts_with("\r\n")))
        starts.push_back(index + 1);
  }

  size_t startOf(unsigned line) const {
    return starts[std::clamp<size_t>(line, 1, starts.size()) - 1];
  }
  size_t endOf(unsigned line) const {
    return std::min(text.find_first_of("\r\n", startOf(line)), text.size());
  }

  lsp::Range rangeOf(size_t offset, size_t length) const {
    return {positionOf(offset), positionOf(offset + length)};
  }
  lsp::Range rangeOf(const Location &at) const {
    return rangeOf(startOf(at.line) + at.column - 1, at.length);
  }

  /// A position past the end of its line, or of the text, is at that end.
  size_t offsetOf(lsp::Position position) const {
    if (position.line < 0 || std::cmp_greater_equal(position.line, starts.size()))
      return position.line < 0 ? 0 : text.size();
    size_t offset = starts[position.line];
    const size_t end = endOf(position.line + 1);
    for (int units = 0; offset < end && (units < position.character || unitsOf(text[offset]) == 0);)
      units += unitsOf(text[offset++]);
    return offset;
  }

private:
  /// Those of a character are counted at its first byte.
  static int unitsOf(unsigned char byte) {
    return byte >= 0xF0 ? 2 : (byte & 0xC0) == 0x80 ? 0 : 1;
  }

  lsp::Position positionOf(size_t offset) const {
    const auto start = std::prev(llvm::upper_bound(starts, offset));
    int units = 0;
    for (const unsigned char byte : text.slice(*start, offset))
      units += unitsOf(byte);
    return {static_cast<int>(start - starts.begin()), units};
  }

  llvm::StringRef text;
  std::vector<size_t> starts{0};
};

Object diagnosticOf(const Finding &finding, const Lines &lines) {
  return Object{{"range", lines.rangeOf(*finding.location)},
                {"severity", 3 - static_cast<int>(finding.severity)},
                {"code", finding.rule},
                {"source", "tensor-tidy"},
                {"message", validUtf8(llvm::join(plainLinesOf(finding), "\n"))}};
}

/// Why the file cannot be checked, on its first line if the error has no place.
Object diagnosticOf(llvm::StringRef error, unsigned line, const Lines &lines) {
  return Object{
      {"range", lines.rangeOf(lines.startOf(line), lines.endOf(line) - lines.startOf(line))},
      {"severity", 1},
      {"source", "tensor-tidy"},
      {"message", validUtf8(error)}};
}

/// Adds the rule to the line's `# noqa:`, or ends the line with one.
Edit suppressionOf(const Finding &finding, const Lines &lines) {
  const Location &at = *finding.location;
  // After other linters' codes, since Ruff stops at the first name that it does not know.
  if (llvm::SmallVector<llvm::StringRef> match;
      llvm::Regex("# *noqa: *[a-z0-9-]+(, *[a-z0-9-]+)*", llvm::Regex::IgnoreCase)
          .match(at.text, &match))
    return {static_cast<unsigned>(lines.startOf(at.line) + (match.front().end() - at.text.data())),
            0, ", " + finding.rule};
  return {static_cast<unsigned>(lines.endOf(at.line)), 0, "  # noqa: " + finding.rule};
}

class Server {
public:
  Server(const Options &options, lsp::MessageHandler &handler)
      : workspace(options), publish(handler.outgoingNotification<llvm::json::Value>(
                                "textDocument/publishDiagnostics")) {
    handler.method("initialize", this, &Server::initialize);
    handler.method("textDocument/codeAction", this, &Server::listActions);
    handler.notification("textDocument/didOpen", this, &Server::open);
    handler.notification("textDocument/didChange", this, &Server::change);
    handler.notification("textDocument/didClose", this, &Server::close);
    // What was saved may be the settings, or a file that is not open.
    handler.notification("textDocument/didSave", this, &Server::readAgain);
    handler.notification("workspace/didChangeWatchedFiles", this, &Server::readAgain);
  }

private:
  struct File {
    std::string text;
    int64_t version = 0;
    FileReport report;
    Array published;
  };

  void initialize(const lsp::NoParams & /*params*/, lsp::Callback<llvm::json::Value> reply) {
    reply(Object{{"serverInfo", Object{{"name", "tensor-tidy"}}},
                 {"capabilities",
                  Object{{"textDocumentSync",
                          Object{{"openClose", true},
                                 {"change", static_cast<int>(lsp::TextDocumentSyncKind::Full)},
                                 {"save", true}}},
                         {"codeActionProvider",
                          Object{{"codeActionKinds", Array{"quickfix", fixAllKind}}}}}}});
  }

  void open(const lsp::DidOpenTextDocumentParams &params) {
    if (const lsp::TextDocumentItem &item = params.textDocument; item.languageId == "python") {
      files[item.uri] = {item.text, item.version};
      workspace.edit(item.uri.file(), item.text);
      checkAll(&item.uri);
    }
  }

  void change(const lsp::DidChangeTextDocumentParams &params) {
    const auto found = files.find(params.textDocument.uri);
    if (found == files.end() || params.contentChanges.empty())
      return;
    // The server asks for whole texts, but an editor may send a part all the same.
    std::string &text = found->second.text;
    for (const lsp::TextDocumentContentChangeEvent &change : params.contentChanges) {
      const Lines lines(text);
      const size_t begin = change.range ? lines.offsetOf(change.range->start) : 0;
      const size_t end = change.range ? lines.offsetOf(change.range->end) : text.size();
      text.replace(begin, std::max(begin, end) - begin, change.text);
    }
    found->second.version = params.textDocument.version;
    workspace.edit(found->first.file(), text);
    checkAll(&found->first);
  }

  void close(const lsp::DidCloseTextDocumentParams &params) {
    if (files.erase(params.textDocument.uri) == 0)
      return;
    publish(Object{{"uri", params.textDocument.uri}, {"diagnostics", Array()}});
    workspace.close(params.textDocument.uri.file());
    checkAll(&params.textDocument.uri);
  }

  void readAgain(const lsp::NoParams & /*params*/) {
    workspace.readAgain();
    checkAll(nullptr);
  }

  /// An edit to one file may change what is found in the others. Only news of those is sent.
  void checkAll(const lsp::URIForFile *edited) {
    for (auto &[uri, file] : files)
      check(uri, file, /*isDue=*/!edited || uri == *edited);
  }

  void check(const lsp::URIForFile &uri, File &file, bool isDue) {
    file.report = workspace.reportOn(uri.file());
    const Lines lines(file.text);
    Array diagnostics;
    if (!file.report.error.empty())
      diagnostics.push_back(diagnosticOf(file.report.error, file.report.errorLine, lines));
    for (const Finding &finding : file.report.findings)
      diagnostics.push_back(diagnosticOf(finding, lines));
    if (std::exchange(file.published, diagnostics) != diagnostics || isDue)
      publish(
          Object{{"uri", uri}, {"version", file.version}, {"diagnostics", std::move(diagnostics)}});
  }

  void listActions(const lsp::CodeActionParams &params, lsp::Callback<llvm::json::Value> reply) {
    const auto found = files.find(params.textDocument.uri);
    if (found == files.end())
      return reply(Array());
    const File &file = found->second;
    const Lines lines(file.text);
    Array actions;
    auto offer = [&](llvm::StringRef kind, const std::string &title, llvm::ArrayRef<Edit> edits,
                     const Finding *finding, bool isPreferred) {
      const std::vector<std::string> &only = params.context.only;
      if (!only.empty() &&
          llvm::none_of(only, [&](const std::string &wanted) { return kind.starts_with(wanted); }))
        return;
      Array changes;
      for (const Edit &edit : edits)
        changes.push_back(lsp::TextEdit{lines.rangeOf(edit.offset, edit.length), edit.text});
      actions.push_back(Object{
          {"title", title},
          {"kind", kind},
          {"isPreferred", isPreferred},
          {"diagnostics", finding ? Array{diagnosticOf(*finding, lines)} : Array()},
          {"edit", Object{{"changes", Object{{found->first.uri().str(), std::move(changes)}}}}}});
    };

    EditSet safe;
    for (const Finding &finding : file.report.findings) {
      const Fix &fix = finding.fix;
      if (fix.safety == Safety::Safe)
        safe.add(fix.edits);
      if (const int line = static_cast<int>(finding.location->line) - 1;
          line < params.range.start.line || line > params.range.end.line)
        continue;
      if (fix.isAutomatic())
        offer("quickfix",
              fix.safety == Safety::Safe ? fix.title
                                         : fmt::format("{} (unsafe: {})", fix.title, fix.reason),
              fix.edits, &finding, fix.safety == Safety::Safe);
      // No comment can follow a backslash.
      if (!finding.impacts.empty() && !finding.location->text.ends_with('\\'))
        offer("quickfix", fmt::format("suppress `{}` on this line", finding.rule),
              suppressionOf(finding, lines), &finding, false);
    }
    if (!safe.inOrder().empty())
      offer(fixAllKind, "apply the safe fixes of tensor-tidy", safe.inOrder(), nullptr, false);
    reply(std::move(actions));
  }

  Workspace workspace;
  lsp::OutgoingNotification<llvm::json::Value> publish;
  std::map<lsp::URIForFile, File> files;
};

} // namespace

llvm::Expected<ExitCode> runServer(Options &options) {
  lsp::JSONTransport transport(stdin, llvm::outs());
  lsp::MessageHandler handler(transport);
  Server server(options, handler);
  // The protocol asks for 1 if the editor leaves without `shutdown`.
  return serveMessages(transport, handler) ? ExitCode::Clean : ExitCode::Findings;
}

} // namespace tidy
