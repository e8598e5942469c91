"""Writes the man page and the completions for bash, zsh and fish, from what each command's --help says.

Usage: manual.py POSTERN FOLDER
"""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# As CLI11 lays out a list: two spaces, the term, and its meaning from column 30 of the same line or the next.
ENTRY = re.compile(r"^  (\S.*?)(?:\n {30}|(?<=^.{28})  |(?<=^.{29}) | {3,})(\S.*)$", re.MULTILINE)
SECTION = re.compile(r"^(Positionals|Options|Subcommands):\n((?:  .*\n)+)", re.MULTILINE)

ENDING = """.SH FILES
.TP
.I .postern/policy.gate
The project's policy.
.TP
.I ~/.config/postern/policy.gate
The user's policy.
.TP
.I /etc/postern/
The machine's policies, which the others cannot loosen.
.SH ENVIRONMENT
.TP
.B POSTERN_HOME
Where the log and its key are kept. By default, \\fI~/.local/state/postern\\fR.
.SH SEE ALSO
The manual, in \\fIshare/doc/postern\\fR beside the folder of this program.
"""


@dataclass(frozen=True)
class Option:
    flags: list[str]
    value: str  # Empty if it takes none.
    meaning: str

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if re.fullmatch(r"[a-z]+(\|[a-z]+)+", self.value) else []


@dataclass(frozen=True)
class Command:
    name: str  # Such as "postern audit list".
    summary: str
    usage: str
    operands: list[tuple[str, str]]
    options: list[Option]
    subcommands: list[tuple[str, str]]
    footer: str


def option_of(term: str, meaning: str) -> Option:
    flags, _, value = term.removesuffix(" ...").partition(" ")
    return Option(flags.split(","), value, meaning)


def commands(program: str, words: tuple[str, ...] = ()) -> Iterator[Command]:
    text = subprocess.check_output([program, *words, "--help"], text=True)
    summary, usage = text.splitlines()[:2]
    sections = list(SECTION.finditer(text))
    lists = {found[1]: ENTRY.findall(found[2]) for found in sections}
    if sum(map(len, lists.values())) != sum(len(re.findall(r"^  \S", found[2], re.MULTILINE)) for found in sections):
        raise ValueError(f"cannot read this help:\n{text}")
    yield Command(" ".join(("postern", *words)), summary, usage.removeprefix("Usage: "), lists.get("Positionals", []),
                  [option_of(*entry) for entry in lists["Options"]], lists.get("Subcommands", []),
                  text[sections[-1].end():].strip())
    for name, _ in lists.get("Subcommands", []):
        yield from commands(program, (*words, name))


def roff(text: str) -> str:
    for plain, escaped in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ("~", r"\(ti")):
        text = text.replace(plain, escaped)
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def man_page(every: list[Command]) -> Iterator[str]:
    yield f'.TH POSTERN 1 "" Postern\n.ad l\n.nh\n.SH NAME\npostern \\- {roff(every[0].summary)}'
    yield f".SH SYNOPSIS\n.B postern\n.I COMMAND\n[OPTIONS]\n.PP\n.nf\n{roff(every[0].footer)}\n.fi\n.SH COMMANDS"
    for command in every[1:]:
        yield f".SS {roff(command.usage)}\n{roff(command.summary.rstrip('.'))}."
        options = [(f"{', '.join(option.flags)} {option.value}".strip(), option.meaning)
                   for option in command.options if "--help" not in option.flags]
        for term, meaning in command.operands + options:
            yield f".TP\n\\fB{roff(term.removesuffix(' REQUIRED'))}\\fR\n{roff(meaning)}"
        yield f".PP\n.nf\n{roff(command.footer)}\n.fi"
    yield ENDING.rstrip()


def flags_of(command: Command) -> list[str]:
    return [flag for option in command.options for flag in option.flags]


def bash_completion(every: list[Command]) -> Iterator[str]:
    yield "# Where this offers nothing, bash offers files.\n_postern() {"
    yield "  local -A subcommands=("
    yield from (f"    ['{each.name}']=' {' '.join(name for name, _ in each.subcommands)} '" for each in every)
    yield "  ) flags=("
    yield from (f"    ['{each.name}']='{' '.join(flags_of(each))}'" for each in every)
    yield "  ) values=("
    yield from (f"    ['{each.name} {flag}']='{' '.join(option.choices)}'"
                for each in every for option in each.options if option.value for flag in option.flags)
    yield """  )
  local command=postern word offers current=${COMP_WORDS[COMP_CWORD]}
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word != -- ]] || return 0
    [[ ${subcommands[$command]} != *" $word "* ]] || command+=" $word"
  done
  offers=${subcommands[$command]}
  [[ $current != -* ]] || offers=${flags[$command]}
  offers=${values["$command ${COMP_WORDS[COMP_CWORD-1]}"]-$offers}
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$current")
}
complete -o default -F _postern postern"""


def zsh_completion(every: list[Command]) -> Iterator[str]:
    yield "#compdef postern"
    for command in every:
        function = "_" + command.name.replace(" ", "_")
        yield f"{function}() {{\n  local context state state_descr line\n  typeset -A opt_args\n  _arguments -S \\"
        for option in command.options:
            meaning = re.sub(r"([][:\\])", r"\\\1", option.meaning)
            value = f": :({' '.join(option.choices)})" if option.choices else ": :_files" if option.value else ""
            yield from (f"    {shlex.quote(f'*{flag}[{meaning}]{value}')} \\" for flag in option.flags)
        if not command.subcommands:
            yield "    '*: :_files'\n}"
            continue
        offers = " ".join(shlex.quote(f"{name}:{summary}") for name, summary in command.subcommands)
        yield f"    '1: :->name' '*:: :->rest' && return\n  local -a offers=({offers})"
        yield "  if [[ $state == name ]]; then\n    _describe command offers"
        yield f"  elif (( $+functions[{function}_$line[1]] )); then\n    {function}_$line[1]\n  fi\n}}"
    yield '_postern "$@"'


def fish_quote(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def fish_completion(every: list[Command]) -> Iterator[str]:
    names = " ".join(fish_quote(each.name) for each in every)
    yield f"""function __postern_at
    set -l command postern
    for word in (commandline -opc)[2..]
        test "$word" = --; and return 1
        contains -- "$command $word" {names}; and set command "$command $word"
    end
    test "$command" = "$argv"
end"""
    for command in every:
        start = f"complete -c postern -n '__postern_at {command.name}'"
        yield from (f"{start} -f -a {name} -d {fish_quote(summary)}" for name, summary in command.subcommands)
        for option in command.options:
            flags = " ".join(f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in option.flags)
            value = f" -x -a '{' '.join(option.choices)}'" if option.choices else " -r" if option.value else ""
            yield f"{start} {flags}{value} -d {fish_quote(option.meaning)}"


def main() -> None:
    every = list(commands(sys.argv[1]))
    folder = Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    writers = {"postern.1": man_page, "postern": bash_completion, "_postern": zsh_completion,
               "postern.fish": fish_completion}
    for name, write in writers.items():
        (folder / name).write_text("".join(f"{line}\n" for line in write(every)))


if __name__ == "__main__":
    main()
