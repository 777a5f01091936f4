// A language server for Python. A check takes milliseconds, so each message is answered in turn.

#include "driver/Workspace.h"
#include "fixits/text/EditedText.h"
#include "lint/support/Text.h"
#include "tools/tensor-tidy/Commands.h"
#include "tools/tensor-tidy/server/JsonRpc.h"
#include "tools/tensor-tidy/server/Results.h"

namespace tidy {
namespace {

using llvm::json::Array;
using llvm::json::Object;

constexpr llvm::StringRef fixAllKind = "source.fixAll.tensor-tidy";
constexpr llvm::StringRef fixAllCellsKind = "notebook.source.fixAll.tensor-tidy";
/// Sources, settings and target files, and what decides which sources a project has.
constexpr std::array watchedFiles = {"**/*.{py,pyw,ipynb,toml}", "**/.gitignore",
                                     "**/*baseline*.json"};

Object serverCapabilities() {
  // All cells of Jupyter's notebooks, so that they have the numbers that they have in the file.
  // The protocol lets a selector leave out `notebook`, but pygls cannot read one that does.
  Array notebooks{Object{{"notebook", "jupyter-notebook"}},
                  Object{{"notebook", "*"}, {"cells", Array{Object{{"language", "python"}}}}}};
  return Object{
      {"textDocumentSync", Object{{"openClose", true},
                                  {"change", static_cast<int>(lsp::TextDocumentSyncKind::Full)},
                                  {"save", true}}},
      {"notebookDocumentSync", Object{{"notebookSelector", std::move(notebooks)}, {"save", true}}},
      {"codeActionProvider",
       Object{{"codeActionKinds", Array{"quickfix", fixAllKind, fixAllCellsKind}}}}};
}

class Server {
public:
  Server(const Options &options, lsp::JSONTransport &transport, lsp::MessageHandler &handler)
      : workspace(options), transport(transport) {
    handler.method("initialize", this, &Server::initialize);
    handler.notification("initialized", this, &Server::watchFiles);
    handler.method("textDocument/codeAction", this, &Server::listActions);
    handler.notification("textDocument/didOpen", this, &Server::openText);
    handler.notification("textDocument/didChange", this, &Server::changeText);
    handler.notification("textDocument/didClose", this, &Server::closeText);
    handler.notification("notebookDocument/didOpen", this, &Server::openNotebook);
    handler.notification("notebookDocument/didChange", this, &Server::changeNotebook);
    handler.notification("notebookDocument/didClose", this, &Server::closeNotebook);
    // What was saved may be the settings, or a file that is not open.
    handler.notification("textDocument/didSave", this, &Server::readAgain);
    handler.notification("notebookDocument/didSave", this, &Server::readAgain);
    handler.notification("workspace/didChangeWatchedFiles", this, &Server::readAgain);
  }

private:
  void initialize(const messages::Client &params, lsp::Callback<llvm::json::Value> reply) {
    client = params;
    documents.setRoot(client.root);
    reply(Object{{"serverInfo", Object{{"name", "tensor-tidy"}}},
                 {"capabilities", serverCapabilities()}});
  }

  void watchFiles(const lsp::NoParams & /*params*/) {
    if (!std::exchange(client.watchesFiles, false))
      return;
    Array watchers;
    for (const char *pattern : watchedFiles)
      watchers.push_back(Object{{"globPattern", pattern}});
    Object registration{{"id", "files"},
                        {"method", "workspace/didChangeWatchedFiles"},
                        {"registerOptions", Object{{"watchers", std::move(watchers)}}}};
    transport.call("client/registerCapability",
                   Object{{"registrations", Array{std::move(registration)}}}, "watch");
  }

  void openText(const messages::TextOpening &params) {
    forget(params.textDocument.uri);
    update(documents.open(params.textDocument));
  }
  void changeText(const messages::TextChange &params) { update(documents.change(params)); }
  void closeText(const messages::TextClosing &params) { close(params.textDocument.uri); }
  void openNotebook(const messages::NotebookOpening &params) {
    forget(params.uri);
    update(documents.open(params));
  }
  void changeNotebook(const messages::NotebookChange &params) { update(documents.change(params)); }
  void closeNotebook(const messages::NotebookClosing &params) {
    close(params.notebookDocument.uri);
  }

  void readAgain(const lsp::NoParams & /*params*/) {
    workspace.readAgain();
    checkAll();
  }

  void update(const std::string &uri) {
    const auto file = documents.files().find(uri);
    if (file == documents.files().end())
      return;
    workspace.edit(file->second.path, documents.bytesOf(file->second), file->second.provider);
    checkAll();
  }

  bool forget(const std::string &uri) {
    const auto file = documents.files().find(uri);
    if (file == documents.files().end())
      return false;
    workspace.close(file->second.path);
    documents.close(uri);
    reports.erase(uri);
    return true;
  }

  void close(const std::string &uri) {
    if (forget(uri))
      checkAll();
  }

  /// An edit to one file may change what is found in the others. A document hears of each of its
  /// own versions, and otherwise only of news.
  void checkAll() {
    Results results(documents, client.showsRelated);
    std::map<std::string, Object> earlier = std::exchange(published, {});
    for (const auto &[uri, file] : documents.files()) {
      auto diagnostics = results.diagnosticsOf(file, reports[uri] = workspace.reportOn(file.path));
      for (const messages::Cell &part : file.parts)
        if (const messages::TextItem *item = documents.textOf(part.document))
          published.try_emplace(item->uri,
                                Object{{"uri", item->uri},
                                       {"version", item->version},
                                       {"diagnostics", std::move(diagnostics[item->uri])}});
    }
    for (const std::string &uri : llvm::make_first_range(earlier))
      if (!published.contains(uri))
        publish(Object{{"uri", uri}, {"diagnostics", Array()}});
    for (const auto &[uri, params] : published)
      if (earlier[uri] != params)
        publish(params);
  }

  void publish(Object params) {
    transport.notify("textDocument/publishDiagnostics", std::move(params));
  }

  void listActions(const messages::ActionRequest &request, lsp::Callback<llvm::json::Value> reply) {
    const auto found = documents.files().find(documents.ownerOf(request.textDocument.uri));
    if (found == documents.files().end())
      return reply(Array());
    const OpenFile &file = found->second;
    Results results(documents, client.showsRelated);
    Array actions;
    auto isWanted = [&](llvm::StringRef kind) {
      return request.only.empty() ? kind != fixAllCellsKind
                                  : llvm::any_of(request.only, [&](const std::string &wanted) {
                                      return kind.starts_with(wanted);
                                    });
    };
    auto offer = [&](llvm::StringRef kind, const std::string &title, llvm::ArrayRef<Edit> edits,
                     const Finding *finding = nullptr, bool isPreferred = false) {
      if (isWanted(kind) && !edits.empty())
        actions.push_back(
            Object{{"title", validUtf8(title)},
                   {"kind", kind},
                   {"isPreferred", isPreferred},
                   {"diagnostics", finding ? Array{results.diagnosticOf(*finding)} : Array()},
                   {"edit", results.editOf(file, edits)}});
    };

    EditSet safeHere;
    EditSet safeInFile;
    // A fault has a finding for each severity that it has on some target.
    std::set<std::pair<std::string, int>> suppressible;
    for (const Finding &finding : reports[found->first].findings) {
      const Fix &fix = finding.fix;
      const auto [uri, range] = results.placeOf(*finding.location);
      if (fix.safety == Safety::Safe)
        safeInFile.add(fix.edits);
      if (uri != request.textDocument.uri)
        continue;
      if (fix.safety == Safety::Safe)
        safeHere.add(fix.edits);
      if (range.start.line < request.range.start.line || range.start.line > request.range.end.line)
        continue;
      if (fix.isAutomatic())
        offer("quickfix",
              fix.safety == Safety::Safe ? fix.title
                                         : fmt::format("{} (unsafe: {})", fix.title, fix.reason),
              fix.edits, &finding, fix.safety == Safety::Safe);
      if (suppressible.emplace(finding.rule, range.start.line).second) {
        const Fix suppression = workspace.suppressionOf(file.path, finding);
        offer("quickfix", suppression.title, suppression.edits, &finding);
      }
    }
    offer(fixAllKind, "apply the safe fixes of tensor-tidy", safeHere.inOrder());
    offer(fixAllCellsKind, "apply the safe fixes of tensor-tidy in all cells",
          safeInFile.inOrder());
    reply(std::move(actions));
  }

  Workspace workspace;
  lsp::JSONTransport &transport;
  messages::Client client;
  Documents documents;
  /// By the URI of the file.
  std::map<std::string, FileReport> reports;
  /// The last that was sent, by the URI of the script or the cell.
  std::map<std::string, Object> published;
};

} // namespace

llvm::Expected<ExitCode> runServer(Options &options) {
  lsp::JSONTransport transport(stdin, llvm::outs());
  lsp::MessageHandler handler(transport);
  Server server(options, transport, handler);
  // The protocol asks for 1 if the editor leaves without `shutdown`.
  return serveMessages(transport, handler) ? ExitCode::Clean : ExitCode::Findings;
}

} // namespace tidy
