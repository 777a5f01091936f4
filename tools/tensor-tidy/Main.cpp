#include "lint/support/Text.h"
#include "tools/tensor-tidy/Completion.h"
#include "tools/tensor-tidy/Listing.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"

#include <CLI/CLI.hpp>

namespace {

using namespace tidy;
using Names = std::vector<std::string>;

class CommandLine {
public:
  CommandLine() {
    app.set_version_flag("--version", "tensor-tidy " TENSOR_TIDY_VERSION);
    app.require_subcommand(0, 1);
    app.footer("Exit status: 0 clean; 1 errors or warnings; 2 a wrong call, or a file that cannot "
               "be read or compiled; 3 `fix` refused, and wrote nothing.");

    CLI::App &check =
        addCommand("check", "Find what stops models and training code on an accelerator", runCheck,
                   {"text", "concise", "json", "sarif", "github", "html"});
    check
        .add_option("paths", options.paths,
                    "Models, C++, Python, notebooks, or folders (default: .)")
        ->type_name("PATH");
    addTargets(check);
    addConfig(check);
    addPins(check);
    addList(check, "--select", options.select, "RULE", "Report only these rules").delimiter(',');
    addList(check, "--ignore", options.ignore, "RULE", "Do not report these rules").delimiter(',');
    check.add_option("-o,--output", options.output, "Write the report to a file")
        ->type_name("FILE");
    check.add_flag("--force-exclude", options.forcesExclude,
                   "For hooks: pass over named files that are excluded, or use no framework");
    check
        .add_option("--baseline", options.baseline, "Report only the findings that this file lacks")
        ->type_name("FILE");
    check
        .add_option("--write-baseline", options.baselineToWrite,
                    "Record the findings, and report none")
        ->type_name("FILE");
    addSourceOptions(check);
    addPythonModuleOptions(check);
    check
        .add_option("--since", options.since,
                    "Report only the findings that this git revision did not have")
        ->type_name("REVISION")
        ->excludes("--fix", "--diff", "--write-baseline", "--write-suppressions", "--show-roots");

    addFix();

    CLI::App &shapes = addCommand("shapes", "Print every tensor's shape, and where it comes from",
                                  runShapes, {"text", "concise", "json"});
    addModel(shapes);
    addConfig(shapes);
    addPins(shapes);

    addAdvise();

    addCommand("targets", "List the targets, or explain one", runTargets, {"text", "json"})
        .add_option("name", options.name)
        ->type_name("CHIP[:STACK]");
    addCommand("rule", "List the rules, or explain one", runRule, {"text", "json"})
        .add_option("name", options.name)
        ->type_name("RULE");

    CLI::App &init = addCommand(
        "init", "Write settings, a hook entry and .clangd; overwrite nothing", runInit, {"text"});
    init.add_option("folder", options.paths, "The project (default: .)")
        ->expected(1)
        ->allow_extra_args(false)
        ->type_name("PATH");
    addTargets(init);

    CLI::App &server = addCommand("server", "Run a language server for Python, on standard input",
                                  runServer, {"text"});
    addTargets(server);
    addConfig(server);
    // Clients that start a server pass it by custom.
    server.add_flag("--stdio")->group("");

    addCommand("completion", "Print a script that completes commands in a shell",
               [this](Options &) { return printCompletion(); }, {"text"})
        .add_option("shell", options.name)
        ->required()
        ->type_name("bash|zsh|fish");
  }

  llvm::Expected<ExitCode> run(int argc, char **argv) {
    if (argc > 1 && argv[1][0] != '-' && !app.get_subcommand_no_throw(argv[1]))
      return unknownCommand(argv[1]);
    try {
      app.parse(takeCompilerFlags(argc, argv), argv);
    } catch (const CLI::Success &request) {
      app.exit(request);
      return ExitCode::Clean;
    } catch (const CLI::ParseError &error) {
      return makeError("{}; see `tensor-tidy --help`", error.what());
    }
    const auto command = llvm::find_if(commands, [](const Command &c) { return c.app->parsed(); });
    if (command == commands.end()) {
      llvm::errs() << app.help();
      return ExitCode::Failed;
    }
    if (llvm::Error error = validate(*command))
      return error;
    return command->run(options);
  }

  Options options;

private:
  using Run = std::function<llvm::Expected<ExitCode>(Options &)>;
  struct Command {
    CLI::App *app;
    Run run;
    Names formats;
  };

  CLI::App &addCommand(const std::string &name, const std::string &summary, const Run &run,
                       const Names &formats) {
    CLI::App *command = app.add_subcommand(name, summary)->allow_extras();
    command->add_option("--format", options.format, "The form of the report (default: text)")
        ->type_name(CLI::detail::join(formats, "|"))
        ->take_last();
    command
        ->add_option("--color", options.colour,
                     "Use colour (default: on a terminal, unless NO_COLOR is set)")
        ->type_name("auto|always|never")
        ->take_last();
    commands.push_back({command, run, formats});
    return *command;
  }

  llvm::Expected<ExitCode> printCompletion() const {
    llvm::Expected<std::string> script = completionScript(app, options.name);
    if (!script)
      return script.takeError();
    return show(options, [&](llvm::raw_ostream &out) { out << *script; });
  }

  /// A repeatable option with one value each time, so that a path may follow it.
  static CLI::Option &addList(CLI::App &command, const std::string &flag, Names &values,
                              const std::string &form, const std::string &help) {
    return *command.add_option(flag, values, help)->type_name(form)->allow_extra_args(false);
  }

  void addModel(CLI::App &command) {
    command.add_option("model", options.paths, "The model")
        ->required()
        ->expected(1)
        ->allow_extra_args(false)
        ->type_name("PATH");
  }

  void addTargets(CLI::App &command) {
    addList(command, "--target", options.targets, "CHIP[:STACK]",
            "See `tensor-tidy targets` (default: generic-static)")
        .delimiter(',');
  }

  void addConfig(CLI::App &command) {
    command
        .add_option("--config", options.config,
                    "Use these settings, and not the nearest tensor-tidy.toml")
        ->type_name("FILE");
  }

  /// These are no part of the interface: the module and the program come in one wheel.
  void addPythonModuleOptions(CLI::App &command) {
    command.add_flag("--with-text", options.addsText)->group("");
    command.add_option("--model-file", options.modelFile)->group("");
  }

  void addFix() {
    CLI::App &fix = addCommand("fix", "Write a static model, and test it against the original",
                               runFix, {"text", "json"});
    addModel(fix);
    fix.add_option("-o,--output", options.output, "The model to write")
        ->required()
        ->type_name("FILE");
    addTargets(fix);
    addConfig(fix);
    addPins(fix);
    addPythonModuleOptions(fix);
    addList(fix, "--pad", pins[Pins::Pad], "NAME=MAX[,MAX...]",
            "Take any size up to MAX; several give one model each, named by {NAME} in -o");
    addList(fix, "--bound", options.bounds, "NODE=MAX",
            "Limit the size that data decides at this node, or a loop's iterations");
    fix.add_option_function<std::string>(
           "--host-tail", [this](const std::string &path) { options.hostTail = path; },
           "Put the end of the graph that the target cannot run into this model")
        ->type_name("FILE");
    fix.add_flag("--unsafe-fixes", options.allowsUnsafeFixes,
                 "Also narrow the types that the target lacks");
    fix.add_option("--sample", options.sample,
                   "Real inputs for the test, and for finding what overflows float16")
        ->type_name("FILE.npz");
    fix.add_option("--tolerance", options.tolerance,
                   "The error that the test allows, as a share of each element's size plus "
                   "its output's typical size")
        ->type_name("SHARE");
    fix.add_flag("--no-verify", options.skipsVerification, "Write the model without running it");

    CLI::Option *context =
        fix.add_option("--context", options.decoder.context,
                       "Make a decoder two graphs with a cache of this many tokens, named by "
                       "{phase} in -o")
            ->type_name("TOKENS")
            ->excludes("--host-tail", "--sample");
    fix.add_option("--chunk", options.decoder.chunk, "The tokens of a call to the prefill graph")
        ->type_name("TOKENS")
        ->needs(context);
    fix.add_option("--cache", options.decoder.cache, "Give the whole cache, or only its new rows")
        ->check(CLI::IsMember({"whole", "new"}))
        ->needs(context);
    fix.add_option("--logits", options.decoder.logits,
                   "Have prefill give the logits of all tokens, or of the last")
        ->check(CLI::IsMember({"all", "last"}))
        ->needs(context);
  }

  void addAdvise() {
    CLI::App &advise =
        addCommand("advise", "Weigh a model against every target: fit, speed bound and cost",
                   runAdvise, {"text", "json", "html"});
    advise
        .add_option("model", options.paths,
                    "A model, or a Hugging Face folder; or give --parameters")
        ->expected(1)
        ->allow_extra_args(false)
        ->type_name("PATH");
    addList(advise, "--target", options.targets, "CHIP[:STACK]",
            "See `tensor-tidy targets` (default: every chip)")
        .delimiter(',');
    addConfig(advise);
    addPins(advise);
    advise.add_option("-o,--output", options.output, "Write the report to a file")
        ->type_name("FILE");
    AdviseOptions &given = options.advise;
    auto add = [&](const char *flag, std::string &value, const char *form, const char *help) {
      return advise.add_option(flag, value, help)->type_name(form)->take_last();
    };
    add("--qps", given.qps, "N", "Size a fleet for so many queries a second");
    add("--max-latency", given.maxLatency, "TIME",
        "With --qps: the most that a query may take, such as 50ms");
    add("--batch", given.batch, "N", "The queries in one call (default: the inputs' first axis)");
    add("--precision", given.precision, "float32|bfloat16|float16|float8|float4|int8|int4",
        "Count the model's floats as this type");
    advise.add_flag("--training", given.isTraining,
                    "Add gradients, the optimiser's state and kept activations");
    add("--optimizer", given.optimizer, "sgd|momentum|adam", "With --training (default: adam)");

    add("--prompt", given.prompt, "N", "The tokens of a prompt (default: 512)")
        ->group("Language models");
    add("--generate", given.generate, "N", "The tokens of an answer (default: 128)")
        ->group("Language models");
    add("--cache-precision", given.cachePrecision, "TYPE",
        "The cache's type (default: that of the floats)")
        ->group("Language models");

    add("--parameters", given.parameters, "N", "The size of a dense network, such as 175e9")
        ->group("With no model");
    add("--tokens", given.tokens, "N", "How often a query uses each parameter (default: 1)")
        ->group("With no model");
    add("--sparsity", given.sparsity, "SHARE", "The share of the parameters that are 0")
        ->group("With no model");

    addList(advise, "--price", given.prices, "CHIP=DOLLARS", "What you pay for a chip and hour")
        .group("Prices");
    add("--plan", given.plan, "on-demand|spot|reserved", "Which published price to use")
        ->group("Prices");
    add("--discount", given.discount, "SHARE", "What your plan takes off the price on demand")
        ->group("Prices");
  }

  void addPins(CLI::App &command) {
    addList(command, "--dim", pins[Pins::Dim], "NAME=N",
            "Fix a dimension, or tie it to others: 'total=past+seq'");
    addList(command, "--input-shape", pins[Pins::InputShape], "INPUT=1x3x224x224",
            "Fix an input's shape");
    addList(command, "--input-value", pins[Pins::InputValue], "INPUT=V",
            "Fix a scalar input's value");
  }

  void addSourceOptions(CLI::App &command) {
    const std::string group = "Source code";
    command
        .add_option("-p", options.buildPath,
                    "The folder of compile_commands.json (default: the nearest)")
        ->type_name("BUILD_DIR")
        ->group(group);
    command.add_flag("--fix", options.fixes, "Apply the safe fixes to source files")->group(group);
    command
        .add_flag("--unsafe-fixes", options.allowsUnsafeFixes, "Also those that may change results")
        ->group(group);
    command.add_flag("--diff", options.showsDiff, "Print the fixes as a patch, and change nothing")
        ->group(group);
    command
        .add_flag("--write-suppressions", options.writesSuppressions,
                  "Write a comment that suppresses each finding")
        ->group(group);
    command.add_flag("--no-cache", options.skipsCache, "Neither read nor write the cache")
        ->group(group);
    command
        .add_flag("--show-roots", options.showsRoots,
                  "List the code that runs on every step, in place of the findings")
        ->excludes("--format")
        ->group(group);
    command.footer("Flags after `--` compile the C++ files, in place of compile_commands.json.");
  }

  /// What follows `--` is for the compiler if it starts with a flag. Otherwise it is paths.
  int takeCompilerFlags(int argc, char **argv) {
    const llvm::ArrayRef<char *> words(argv, argc);
    const auto *dashes = llvm::find(words, llvm::StringRef("--"));
    if (dashes == words.end() || llvm::StringRef(words[1]) != "check")
      return argc;
    const Names rest(dashes + 1, words.end());
    if (!rest.empty() && (!rest.front().starts_with('-') || llvm::sys::fs::exists(rest.front())))
      return argc;
    options.compilerFlags = rest;
    return static_cast<int>(dashes - words.begin());
  }

  llvm::Error unknownCommand(llvm::StringRef word) const {
    if (word.contains('.') || word.contains('/'))
      return makeError("a command must come first, as in `tensor-tidy check {}`", shellWord(word));
    Names names;
    for (const Command &command : commands)
      names.push_back(command.app->get_name());
    return unknownName("command", word, names);
  }

  llvm::Error validate(const Command &command) {
    for (llvm::StringRef extra : command.app->remaining()) {
      if (extra == "--")
        continue;
      if (!extra.starts_with("-"))
        return makeError("`{}` takes no further argument, but got `{}`", command.app->get_name(),
                         extra);
      Names flags;
      for (const CLI::Option *option : std::as_const(*command.app).get_options(isListed))
        for (const std::string &name : option->get_lnames())
          flags.push_back("--" + name);
      return unknownName("option", extra.split('=').first, flags);
    }
    if (!llvm::is_contained(command.formats, options.format))
      return unknownName("format", options.format, command.formats);
    if (const Names choices = {"auto", "always", "never"};
        !llvm::is_contained(choices, options.colour))
      return unknownName("colour setting", std::exchange(options.colour, "auto"), choices);
    if (!options.baselineToWrite.empty() &&
        (options.fixes || options.showsDiff || options.output != "-"))
      return makeError("`--write-baseline` only records; run `--fix`, `--diff` or `-o` by itself");
    if (options.writesSuppressions &&
        (options.fixes || !options.baselineToWrite.empty() || options.showsRoots))
      return makeError("run `--write-suppressions` apart from `--fix`, `--write-baseline` and "
                       "`--show-roots`");
    if (options.showsDiff && options.format != "text" && options.format != "concise")
      return makeError("`--diff` prints a patch; `--format json` alone lists each fix's edits");
    if (!options.buildPath.empty() && !llvm::sys::fs::exists(options.buildPath))
      return makeError("`-p {}` does not exist", shellWord(options.buildPath));
    for (Pins::Kind kind : {Pins::Dim, Pins::InputShape, Pins::InputValue, Pins::Pad})
      for (const std::string &argument : pins[kind])
        if (llvm::Error error = options.pins.add(kind, argument))
          return error;
    return llvm::Error::success();
  }

  CLI::App app{"Finds what stops a model on an AI accelerator, and why.", "tensor-tidy"};
  std::vector<Command> commands;
  std::array<Names, 4> pins;
};

} // namespace

int main(int argc, char **argv) try {
  CommandLine commandLine;
  llvm::Expected<ExitCode> code = commandLine.run(argc, argv);
  if (code)
    return static_cast<int>(*code);
  printError(commandLine.options, llvm::toString(code.takeError()));
  return static_cast<int>(ExitCode::Failed);
} catch (const std::exception &error) {
  llvm::errs() << "error: " << error.what() << '\n';
  return static_cast<int>(ExitCode::Failed);
}
