#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "command.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

using detail::join;

enum class Paths { none, folders, files };

/// A placeholder says what it stands for.
Paths paths_of(const Parameter& parameter) {
  const std::string& value = parameter.value;
  const auto ends = [&](const char* word) { return value.ends_with(word); };
  if (ends("FOLDER")) return Paths::folders;
  const auto files = {"FILE", "PATH", "LIBRARY", "MODEL", "PNG", "COMMAND"};
  return std::ranges::any_of(files, ends) ? Paths::files : Paths::none;
}

/// The help's first line, without the brackets that would end it in zsh.
std::string summary(const std::string& help) {
  std::string text = help.substr(0, help.find('\n'));
  if (text.ends_with('.') || text.ends_with(':')) text.pop_back();
  std::ranges::replace(text, '[', '(');
  std::ranges::replace(text, ']', ')');
  return text;
}

/// In single quotes, which all three shells read alike.
std::string quote(const std::string& text) {
  std::string result = "'";
  for (const char letter : text) result += letter == '\'' ? "'\\''" : std::string(1, letter);
  return result + "'";
}

std::string all_names(const std::vector<Parameter>& flags) {
  std::vector<std::string> names;
  names.reserve(flags.size());
  for (const Parameter& flag : flags) names.push_back(flag.names.back());
  return join(names, " ");
}

std::string bash_offer(const Parameter& parameter) {
  constexpr const char* paths[] = {"", "dirnames", "default"};
  return fmt::format("words={} paths={}", quote(join(parameter.words, " ")),
                     paths[static_cast<int>(paths_of(parameter))]);
}

std::string bash(const ProgramSyntax& program) {
  std::string cases;
  std::vector<std::string> commands;
  for (const CommandSyntax& command : program.commands) {
    commands.push_back(command.name);
    cases += fmt::format("    {})\n      case $previous in\n", command.name);
    for (const Parameter& flag : command.flags) {
      if (flag.value.empty()) continue;
      cases += fmt::format("        {}) {} ;;\n", join(flag.names, " | "), bash_offer(flag));
    }
    cases += fmt::format("        *) flags={} {} ;;\n      esac\n      ;;\n",
                         quote(all_names(command.flags)), bash_offer(command.argument));
  }
  return fmt::format(R"(# shellcheck shell=bash
_mortar() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  local command='' flags='' words='' paths=''
  ((COMP_CWORD == 1)) || command=${{COMP_WORDS[1]}}
  # Bash makes three words of --flag=value.
  if [[ $current == = ]]; then
    current=''
  elif [[ $previous == = ]]; then
    previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  fi
  case $command in
    '') flags={} words={} ;;
{}  esac
  [[ -z $flags || $current != -* ]] || words=$flags paths=''
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  [[ -z $paths ]] || compopt -o "$paths"
}}
complete -F _mortar mortar
)",
                     quote(all_names(program.flags)), quote(join(commands, " ")), cases);
}

std::string zsh_offer(const Parameter& parameter) {
  const std::string words = join(parameter.words, " ");
  const Paths paths = paths_of(parameter);
  if (paths == Paths::none) return words.empty() ? ":value: " : ":value:(" + words + ')';
  std::string action = paths == Paths::folders ? "_files -/" : "_files";
  if (!words.empty()) action = "compadd " + words + " || " + action;
  if (parameter.value.starts_with("[NAME=]")) action = "compset -P \"*=\"; " + action;
  return ":path:{" + action + '}';
}

std::string zsh_flags(const std::vector<Parameter>& flags) {
  std::string text;
  for (const Parameter& flag : flags) {
    for (const std::string& name : flag.names) {
      std::string spec = (flag.repeats ? "*" : '(' + join(flag.names, " ") + ')') + name;
      if (!flag.value.empty()) spec += name.starts_with("--") ? '=' : '+';
      spec += '[' + summary(flag.help) + ']' + (flag.value.empty() ? "" : zsh_offer(flag));
      text += " \\\n        " + quote(spec);
    }
  }
  return text;
}

std::string zsh(const ProgramSyntax& program) {
  std::string commands;
  std::string cases;
  for (const CommandSyntax& command : program.commands) {
    const Parameter& argument = command.argument;
    commands += "    " + quote(command.name + ':' + command.summary) + '\n';
    cases += fmt::format("    {})\n      _arguments -S{}", command.name, zsh_flags(command.flags));
    if (!argument.value.empty()) {
      cases += " \\\n        " + quote((argument.repeats ? "*" : "") + zsh_offer(argument));
    }
    cases += "\n      ;;\n";
  }
  return fmt::format(R"(#compdef mortar
_mortar() {{
  local -a commands=(
{}  )
  if ((CURRENT == 2)); then
    _arguments{} \
        ':command:{{_describe command commands}}'
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _mortar ]]; then _mortar "$@"; else compdef _mortar mortar; fi
)",
                     commands, zsh_flags(program.flags), cases);
}

std::string fish_offer(const Parameter& parameter) {
  std::vector<std::string> words = parameter.words;
  if (paths_of(parameter) == Paths::folders) words.emplace_back("(__fish_complete_directories)");
  return (paths_of(parameter) == Paths::files ? " -F" : " -f") +
         (words.empty() ? "" : " -a " + quote(join(words, " ")));
}

std::string fish_flags(const std::string& start, const std::vector<Parameter>& flags) {
  std::string text;
  for (const Parameter& flag : flags) {
    text += start;
    for (const std::string& name : flag.names) {
      text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    if (!flag.value.empty()) text += " -r" + fish_offer(flag);
    text += " -d " + quote(summary(flag.help)) + '\n';
  }
  return text;
}

std::string fish(const ProgramSyntax& program) {
  const std::string first = "complete -c mortar -n __fish_use_subcommand";
  std::string text = fish_flags(first, program.flags);
  for (const CommandSyntax& command : program.commands) {
    const std::string within =
        "complete -c mortar -n " + quote("contains -- " + command.name + " (commandline -opc)[2]");
    text += fmt::format("\n{} -f -a {} -d {}\n", first, command.name, quote(command.summary));
    // Files are fish's default, and forcing them here would offer them for every flag too.
    if (paths_of(command.argument) != Paths::files) {
      text += within + fish_offer(command.argument) + '\n';
    }
    text += fish_flags(within, command.flags);
  }
  return text;
}

constexpr std::pair<const char*, std::string (*)(const ProgramSyntax&)> shells[] = {
    {"bash", bash}, {"zsh", zsh}, {"fish", fish}};

class Completions final : public Command {
 public:
  void declare(Flags flags) override {
    flags.argument("SHELL", shell_, "bash, zsh or fish");
    flags.suggest("SHELL", {"bash", "zsh", "fish"});
    flags.examples(
        "  mortar completions fish > ~/.config/fish/completions/mortar.fish\n"
        "  source <(mortar completions bash)");
    // Later, once every command is declared.
    syntax_ = [flags] { return flags.program_syntax(); };
  }

  int run() override {
    for (const auto& [name, write] : shells) {
      if (shell_ != name) continue;
      print(write(syntax_()));
      return 0;
    }
    throw Misuse("expected bash, zsh or fish, got \"" + shell_ + '"');
  }

 private:
  std::string shell_;
  std::function<ProgramSyntax()> syntax_;
};

}  // namespace

std::unique_ptr<Command> completions_command() { return std::make_unique<Completions>(); }

}  // namespace mortar::cli
