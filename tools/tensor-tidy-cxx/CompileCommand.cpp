#include "tools/tensor-tidy-cxx/CompileCommand.h"

#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "tools/common/Toolchain.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/Utils.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Tooling/JSONCompilationDatabase.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;
namespace tooling = clang::tooling;

using Database = std::unique_ptr<tooling::CompilationDatabase>;

llvm::Expected<Database> loadDatabase(const std::string &file,
                                      llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files) {
  std::string error;
  Database database;
  if (path::filename(file) == "compile_flags.txt")
    database = tooling::FixedCompilationDatabase::loadFromFile(file, error);
  else
    database = tooling::JSONCompilationDatabase::loadFromFile(
        file, error, tooling::JSONCommandLineSyntax::AutoDetect);
  if (!database)
    return makeError("cannot read {}: {}", file, llvm::StringRef(error).trim());
  return tooling::expandResponseFiles(std::move(database), std::move(files));
}

CompileCommand commandFrom(llvm::ArrayRef<std::string> flags, const std::string &file) {
  // Today's libtorch needs C++20. A later `-std` wins.
  CompileCommand command{.folder = absolutePath("."), .arguments = {"c++", "-std=gnu++20"}};
  llvm::append_range(command.arguments, flags);
  llvm::append_values(command.arguments, "-xc++", file);
  return command;
}

/// The include folders that projects usually have.
std::vector<std::string> usualFlags(llvm::StringRef file) {
  constexpr int levels = 3;
  std::vector<std::string> flags;
  llvm::StringRef folder = path::parent_path(file);
  for (int level = 0; level < levels && path::has_relative_path(folder); ++level) {
    flags.push_back("-iquote" + folder.str());
    if (fs::is_directory(folder + "/include") && folder != "/usr")
      flags.push_back("-I" + folder.str() + "/include");
    folder = path::parent_path(folder);
  }
  return flags;
}

/// Leaves only what affects parsing, so that files with equal flags share precompiled headers.
void keepToParsing(clang::CompilerInvocation &invocation) {
  clang::FrontendOptions &frontend = invocation.getFrontendOpts();
  frontend.OutputFile.clear();
  frontend.Plugins.clear();
  frontend.AddPluginActions.clear();
  frontend.PluginArgs.clear();
  frontend.TimeTracePath.clear();
  frontend.StatsFile.clear();
  frontend.ProgramAction = clang::frontend::ParseSyntaxOnly;
  frontend.SkipFunctionBodies = true;
  frontend.DisableFree = true;
  invocation.getDependencyOutputOpts() = {};
  invocation.getDiagnosticOpts() = {};
  invocation.getDiagnosticOpts().IgnoreWarnings = true;
  invocation.getDiagnosticOpts().ShowCarets = false;
  // GCC accepts these, and Clang makes errors of them unless told otherwise.
  invocation.getDiagnosticOpts().Warnings = {"no-everything"};
  invocation.getPreprocessorOpts().ImplicitPCHInclude.clear();
  invocation.getPreprocessorOpts().DisablePragmaDebugCrash = true;
  invocation.getTargetOpts().TuneCPU.clear();
  invocation.getTargetOpts().FPMath.clear();
  // The loops under a `#pragma omp` are then plain loops.
  invocation.getLangOpts().OpenMP = 0;
  invocation.getLangOpts().NoSanitizeFiles.clear();

  clang::CodeGenOptions &code = invocation.getCodeGenOpts();
  for (std::string *name :
       {&code.MainFileName, &code.DebugCompilationDir, &code.CoverageCompilationDir,
        &code.CoverageDataFile, &code.CoverageNotesFile, &code.SplitDwarfFile,
        &code.SplitDwarfOutput, &code.ObjectFilenameForDebug})
    name->clear();
  for (clang::HeaderSearchOptions::Entry &entry : invocation.getHeaderSearchOpts().UserEntries)
    if (path::is_relative(entry.Path))
      entry.Path = absolutePath(".") + "/" + entry.Path;
}

} // namespace

llvm::Expected<CompileCommand>
findCompileCommand(const SourceJob &job, llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files) {
  const std::string file = absolutePath(job.path);
  if (job.flags) {
    CompileCommand command = commandFrom(*job.flags, file);
    command.basis = CompileCommand::Flags;
    return command;
  }
  std::string place =
      job.buildPath.empty() ? findCompilationDatabase(file) : absolutePath(job.buildPath);
  if (place.empty())
    return commandFrom(usualFlags(file), file);
  if (fs::is_directory(place))
    place +=
        fs::exists(place + "/compile_flags.txt") ? "/compile_flags.txt" : "/compile_commands.json";

  llvm::Expected<Database> database = loadDatabase(place, std::move(files));
  if (!database)
    return database.takeError();
  CompileCommand::Basis basis = CompileCommand::Listed;
  std::vector<tooling::CompileCommand> found = (*database)->getCompileCommands(file);
  if (found.empty()) {
    basis = CompileCommand::Borrowed;
    found = tooling::inferMissingCompileCommands(std::move(*database))->getCompileCommands(file);
  }
  if (found.empty() || found.front().CommandLine.empty())
    return commandFrom(usualFlags(file), file);

  CompileCommand command{basis, place, found.front().Directory, found.front().CommandLine};
  while (command.arguments.size() > 1 &&
         llvm::is_contained({"ccache", "sccache", "distcc"},
                            path::filename(command.arguments.front())))
    command.arguments.erase(command.arguments.begin());
  // `compile_flags.txt` names no compiler.
  if (path::filename(place) == "compile_flags.txt")
    command.arguments.front() = "c++";
  command.arguments.insert(command.arguments.begin() + 1, "-xc++");
  return command;
}

llvm::Expected<std::shared_ptr<clang::CompilerInvocation>>
invocationOf(const CompileCommand &command) {
  const std::vector<std::string> arguments = withOwnToolchain(command.arguments);
  const auto pointers =
      llvm::map_to_vector(arguments, [](const std::string &a) { return a.c_str(); });
  // An error here is a flag that only GCC knows.
  clang::DiagnosticOptions options;
  clang::IgnoringDiagConsumer ignore;
  std::shared_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(
      pointers, {.Diags = clang::CompilerInstance::createDiagnostics(
                     *llvm::vfs::getRealFileSystem(), options, &ignore, false),
                 .RecoverOnError = true});
  if (!invocation || invocation->getFrontendOpts().Inputs.size() != 1)
    return makeError("Clang cannot use the compile command `{}`; give flags that it can after `--`",
                     llvm::join(command.arguments, " "));
  keepToParsing(*invocation);
  return invocation;
}

} // namespace tidy
