// Scripts for the shells' completion, made from the command line's own tables.
#include <fmt/format.h>

#include <pixlane/describe.hpp>

#include "cli/commands.hpp"
#include "io/codec.hpp"

namespace pixlane::cli {
namespace {

using Choices = std::vector<std::pair<std::string, std::string>>;

Choices option_values() {
  std::string formats;
  for (const io::Codec* codec : io::codecs()) formats += fmt::format("{} ", codec->name);
  return {{"device", "auto cpu cuda"},
          {"format", formats},
          {"box-format", "auto table coco yolo voc mot"},
          {"compression", "none lzw deflate zstd packbits jpeg"}};
}

/// What each command's first argument may be.
std::string first_words(const CommandWords& command) {
  if (command.name == "completion") return "bash zsh fish";
  std::string names;
  for (const OperatorInfo* info : operators()) names += fmt::format("{} ", info->name);
  return command.name == "info" ? "" : names;
}

std::string bash_script(const std::vector<CommandWords>& commands) {
  std::string names;
  std::string cases;
  for (const CommandWords& command : commands) {
    names += command.name + " ";
    std::string options;
    for (const std::string& option : command.options) options += "--" + option + " ";
    cases += fmt::format("    {}) options='{}' first='{}' ;;\n", command.name, options, first_words(command));
  }
  std::string values;
  for (const auto& [option, words] : option_values())
    values += fmt::format("    --{}) choices='{}' ;;\n", option, words);
  return fmt::format(R"(_pixlane() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} options='--help --version' first= choices=
  case ${{COMP_WORDS[1]}} in
{}  esac
  [[ $COMP_CWORD == 1 ]] && choices='{}'
  [[ $COMP_CWORD == 2 ]] && choices=$first
  [[ $word == -* ]] && choices=$options
  case ${{COMP_WORDS[COMP_CWORD-1]}} in
{}  esac
  [[ -z $choices ]] || COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _pixlane pixlane
)",
                     cases, names, values);
}

std::string fish_script(const std::vector<CommandWords>& commands) {
  std::string script;
  for (const CommandWords& command : commands) {
    script +=
        fmt::format("complete -c pixlane -f -n __fish_use_subcommand -a {} -d \"{}\"\n", command.name, command.summary);
    const std::string start = fmt::format("complete -c pixlane -n '__fish_seen_subcommand_from {}'", command.name);
    script += fmt::format("{} -n '__fish_is_nth_token 2' -f -a '{}'\n", start, first_words(command));
    for (const std::string& option : command.options) {
      script += fmt::format("{} -l {}", start, option);
      for (const auto& [name, words] : option_values())
        script += name == option ? fmt::format(" -x -a '{}'", words) : "";
      script += '\n';
    }
  }
  return script;
}

}  // namespace

void print_completion(const std::string& shell, const std::vector<CommandWords>& commands) {
  if (shell == "zsh") print("autoload -U +X bashcompinit && bashcompinit\n");
  print(shell == "fish" ? fish_script(commands) : bash_script(commands));
}

}  // namespace pixlane::cli
