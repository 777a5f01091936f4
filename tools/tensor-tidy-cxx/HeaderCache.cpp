#include "tools/tensor-tidy-cxx/HeaderCache.h"

#include "driver/source/Cache.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "passes/source/cxx/Library.h"
#include "tools/tensor-tidy-cxx/Dependencies.h"

#include "clang/Basic/Version.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendActions.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;
using namespace std::chrono_literals;

/// Past this, the process that holds an entry is taken to be stuck, and the file is parsed in full.
constexpr auto longestWait = 60s;
/// Changes with what an entry holds.
constexpr const char *entryFormat = "2";
constexpr const char *preludeName = "/tensor-tidy-prelude.h";

/// Entries share 256 lock files, which are never removed: removing one would race with its users.
std::string lockOf(llvm::StringRef stem) {
  return fmt::format("{}/locks/{}", llvm::sys::path::parent_path(stem),
                     llvm::sys::path::filename(stem).take_front(2));
}

/// Precompiles, and notes the macros that the conditions in torch's headers test.
class Precompile : public clang::GeneratePCHAction {
public:
  std::set<std::string> switches;

private:
  using Place = clang::SourceLocation;

  struct Listener : clang::PPCallbacks {
    Listener(Precompile &action, const clang::CompilerInstance &compiler)
        : action(action), compiler(compiler) {}

    void Ifdef(Place, const clang::Token &name, const clang::MacroDefinition &) override {
      add(name.getLocation());
    }
    void Ifndef(Place, const clang::Token &name, const clang::MacroDefinition &) override {
      add(name.getLocation());
    }
    void If(Place at, clang::SourceRange condition, ConditionValueKind) override {
      add({at, condition.getEnd()});
    }
    void Elif(Place at, clang::SourceRange condition, ConditionValueKind, Place) override {
      add({at, condition.getEnd()});
    }

    void add(clang::SourceRange range) {
      const clang::SourceManager &sources = compiler.getSourceManager();
      if (!cxx::isTorchHeader(sources.getFilename(range.getBegin())))
        return;
      llvm::SmallVector<llvm::StringRef> words;
      llvm::SplitString(clang::Lexer::getSourceText(sources.getExpansionRange(range), sources,
                                                    compiler.getLangOpts()),
                        words, " \t\r\n\\()!&|<>=+-*/,");
      action.switches.insert(words.begin(), words.end());
    }

    Precompile &action;
    const clang::CompilerInstance &compiler;
  };

  struct BodyFilter : clang::ASTConsumer {
    bool shouldSkipFunctionBody(clang::Decl *decl) override { return !cxx::needsBody(decl); }
  };

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &compiler,
                                                        llvm::StringRef file) override {
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(GeneratePCHAction::CreateASTConsumer(compiler, file));
    if (!consumers.front())
      return nullptr;
    consumers.push_back(std::make_unique<BodyFilter>());
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  bool BeginSourceFileAction(clang::CompilerInstance &compiler) override {
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<Listener>(*this, compiler));
    return GeneratePCHAction::BeginSourceFileAction(compiler);
  }
};

} // namespace

FileLock::FileLock(const std::string &path)
    : descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {}

FileLock::~FileLock() {
  if (exists())
    close(descriptor);
}

bool FileLock::tryShared() const { return flock(descriptor, LOCK_SH | LOCK_NB) == 0; }
bool FileLock::tryExclusive() const { return flock(descriptor, LOCK_EX | LOCK_NB) == 0; }
void FileLock::release() const { flock(descriptor, LOCK_UN); }

CachedHeaders::CachedHeaders(clang::CompilerInvocation original, const Prelude &prelude)
    : invocation(std::move(original)), source{{preludeName, prelude.text}},
      folder(cacheFolder() + "/headers") {
  if (cacheFolder().empty() || fs::create_directories(folder + "/locks"))
    return;
  clang::FrontendOptions &frontend = invocation.getFrontendOpts();
  frontend.Inputs = {{preludeName, frontend.Inputs.front().getKind().getHeader()}};
  frontend.ProgramAction = clang::frontend::GeneratePCH;
  invocation.getPreprocessorOpts().Includes.clear();
  invocation.getLangOpts().PCHInstantiateTemplates = true;

  llvm::BLAKE3 hash;
  hash.update(entryFormat + clang::getClangFullVersion() + prelude.text);
  clang::CompilerInvocation shared = invocation;
  std::erase_if(shared.getHeaderSearchOpts().UserEntries, isProjectFolder);
  for (const std::string &argument : shared.getCC1CommandLine())
    hash.update(argument + '\0');
  stem = folder + "/" + llvm::toHex(hash.final<16>(), /*LowerCase=*/true);
  if (!lock.emplace(lockOf(stem)).exists())
    return;

  const auto deadline = std::chrono::steady_clock::now() + longestWait;
  for (bool hasBuilt = false; std::chrono::steady_clock::now() < deadline;) {
    const bool isHeld = lock->tryShared();
    if (isHeld && load()) {
      path = stem + ".pch";
      // The list's time says when the entry was last used.
      utimensat(AT_FDCWD, (stem + ".files").c_str(), nullptr, 0);
      return;
    }
    lock->release();
    if (isHeld && hasBuilt)
      return;
    if (!isHeld || !lock->tryExclusive()) {
      std::this_thread::sleep_for(20ms);
    } else if (hasBuilt = true; !load() && !build()) {
      lock->release();
      return;
    }
  }
}

bool CachedHeaders::load() {
  auto file = llvm::MemoryBuffer::getFile(stem + ".files");
  if (!file)
    return false;
  const auto [words, list] = (*file)->getBuffer().split('\0');
  switches.clear();
  switches.insert_range(llvm::split(words, ' '));
  stamps = list.split('\0').second.split('\0').second;
  return Dependencies::holds(list, stem + ".pch", invocation.getHeaderSearchOpts());
}

bool CachedHeaders::build() {
  const std::string output = stem + ".pch";
  invocation.getFrontendOpts().OutputFile = output;
  // Under the lock, and with the list written last, a file that is cut short is never read.
  invocation.getFrontendOpts().UseTemporary = false;
  const auto dependencies = llvm::makeIntrusiveRefCnt<Dependencies>();
  Precompile action;
  if (runClang(invocation, source, action, dependencies).count > 0)
    return false;
  const std::string list = llvm::join(action.switches, " ") + '\0' +
                           dependencies->list(output, invocation.getHeaderSearchOpts());
  const bool isListed = !llvm::errorToBool(replaceFile(stem + ".files", list));
  evict();
  return isListed;
}

/// Removes the entries that were used longest ago, apart from those that are in use now.
void CachedHeaders::evict() const {
  std::multimap<llvm::sys::TimePoint<>, std::pair<std::string, uint64_t>> byUse;
  uint64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end && !error;
       entry.increment(error)) {
    llvm::StringRef name = entry->path();
    const llvm::ErrorOr<fs::basic_file_status> status = entry->status();
    if (!name.consume_back(".pch") || !status)
      continue;
    fs::file_status list;
    const bool isListed = !fs::status(name + ".files", list);
    byUse.insert({isListed ? list.getLastModificationTime() : llvm::sys::TimePoint<>(),
                  {name.str(), status->getSize()}});
    total += status->getSize();
  }
  for (const auto &[name, size] : llvm::make_second_range(byUse)) {
    if (total <= cacheCapacity() || name == stem)
      continue;
    const FileLock other(lockOf(name));
    if ((lockOf(name) == lockOf(stem) || other.tryExclusive()) && !fs::remove(name + ".files") &&
        !fs::remove(name + ".pch"))
      total -= size;
  }
}

} // namespace tidy
