#include "tools/tensor-tidy/Completion.h"

#include "lint/findings/Rule.h"
#include "lint/support/Text.h"
#include "lint/targets/Target.h"

#include "llvm/ADT/StringExtras.h"

#include <CLI/CLI.hpp>

#include <set>

namespace tidy {
namespace {

/// The words that an option takes, between spaces, going by the name of its type.
std::string choicesOf(const CLI::Option &option) {
  const std::string type = option.get_type_name();
  std::set<std::string> words;
  if (type == "RULE")
    for (const Rule &rule : allRules())
      words.insert(rule.name);
  else if (type == "CHIP[:STACK]")
    for (const std::string &name : targetNames())
      words.insert({name, name.substr(0, name.find(':')), everyTarget.str()});
  else if (llvm::StringRef(type).contains('|'))
    for (llvm::StringRef word : llvm::split(type, '|'))
      words.insert(word.str());
  return llvm::join(words, " ");
}

std::vector<std::string> flagsOf(const CLI::Option &option) {
  std::vector<std::string> flags;
  for (const std::string &name : option.get_snames())
    flags.push_back("-" + name);
  for (const std::string &name : option.get_lnames())
    flags.push_back("--" + name);
  return flags;
}

/// The arms of a `case` on "COMMAND PREVIOUS CURRENT", which set `choices`; and the commands.
std::pair<std::string, std::string> casesAndCommands(const CLI::App &app) {
  std::string commands;
  std::string cases;
  for (const CLI::App *command : app.get_subcommands({})) {
    const std::string &name = command->get_name();
    commands += name + " ";
    std::string flags;
    std::string argument;
    for (const CLI::Option *option : command->get_options(isListed)) {
      if (!option->nonpositional())
        argument = choicesOf(*option);
      for (const std::string &flag : flagsOf(*option)) {
        flags += flag + " ";
        if (option->get_type_size() != 0 && option->get_expected_min() > 0)
          cases += fmt::format("  '{} {} '*) choices='{}' ;;\n", name, flag, choicesOf(*option));
      }
    }
    cases += fmt::format("  '{0} '*' -'*) choices='{1}' ;;\n  '{0} '*) choices='{2}' ;;\n", name,
                         flags, argument);
  }
  return {cases, commands};
}

std::string bashScript(const CLI::App &app) {
  const auto [cases, commands] = casesAndCommands(app);
  // Bash cuts words at `:` and `=`, so the line is split again here.
  return fmt::format(R"sh(_tensor_tidy() {{
  local line=${{COMP_LINE:0:COMP_POINT}} choices words
  read -ra words <<<"${{line//=/ }}"
  [[ $line == *[\ =] ]] && words+=("")
  local word=${{words[${{#words[@]}} - 1]}}
  case "${{words[1]}} ${{words[${{#words[@]}} - 2]}} $word" in
{}  esac
  ((${{#words[@]}} == 2)) && choices='{}--help --version'
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
  [[ $word == *:* ]] && COMPREPLY=("${{COMPREPLY[@]#*:}}")
  return 0
}}
complete -o default -F _tensor_tidy tensor-tidy
)sh",
                     cases, commands);
}

std::string zshScript(const CLI::App &app) {
  const auto [cases, commands] = casesAndCommands(app);
  return fmt::format(R"sh(_tensor_tidy() {{
  local choices word=$words[CURRENT] previous=$words[CURRENT-1]
  if [[ $word == --*=* ]]; then
    previous=${{word%%=*}} word=${{word#*=}}
    compset -P 1 '*='
  fi
  case "$words[2] $previous $word" in
{}  esac
  ((CURRENT == 2)) && choices='{}--help --version'
  compadd -- ${{=choices}} || _files
}}
compdef _tensor_tidy tensor-tidy
)sh",
                     cases, commands);
}

std::string fishScript(const CLI::App &app) {
  std::string script;
  for (const CLI::App *command : app.get_subcommands({})) {
    script += fmt::format("complete -c tensor-tidy -n __fish_use_subcommand -f -a {} -d {}\n",
                          command->get_name(), shellWord(command->get_description()));
    for (const CLI::Option *option : command->get_options(isListed)) {
      const std::string choices = choicesOf(*option);
      if (!option->nonpositional() && choices.empty())
        continue;
      script += fmt::format("complete -c tensor-tidy -n '__fish_seen_subcommand_from {}'",
                            command->get_name());
      for (llvm::StringRef flag : flagsOf(*option))
        script += fmt::format(" -{} {}", flag.starts_with("--") ? 'l' : 's', flag.ltrim('-'));
      script += !choices.empty()
                    ? fmt::format(" -{} -a '{}'", option->nonpositional() ? 'x' : 'f', choices)
                : option->get_expected_min() > 0 ? " -r"
                                                 : "";
      script += fmt::format(" -d {}\n", shellWord(option->get_description()));
    }
  }
  return script;
}

} // namespace

bool isListed(const CLI::Option *option) { return !option->get_group().empty(); }

llvm::Expected<std::string> completionScript(const CLI::App &app, llvm::StringRef shell) {
  if (shell == "bash")
    return bashScript(app);
  if (shell == "zsh")
    return zshScript(app);
  if (shell == "fish")
    return fishScript(app);
  return unknownName("shell", shell, {"bash", "zsh", "fish"});
}

} // namespace tidy
