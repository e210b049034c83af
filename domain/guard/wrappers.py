"""Programs that run another program, and where in their arguments it stands."""

import re
from collections.abc import Iterator

from domain.guard.refusal import UNKNOWN

# Program: its options that take a value, and how many arguments come before the command.
PREFIXES = {
    "env": ("-u -C --unset --chdir", 0),
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    "doas": ("-u -C", 0),
    "xargs": ("-I -n -P -L -d -a -E -s --max-args --max-procs --delimiter --arg-file", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "time": ("-f -o", 0),
    "exec": ("-a", 0),
    "watch": ("-n --interval", 0),
    "flock": ("-w -E --timeout", 1),
    "ssh": ("-b -c -D -E -e -F -i -J -L -l -m -o -p -R -S -W", 1),
    **dict.fromkeys(("chroot", "taskset", "chrt"), ("", 1)),
    **dict.fromkeys(("nohup", "setsid", "command", "builtin", "busybox", "unbuffer"), ("", 0)),
    # Keywords, which the grammar takes for words after `time` or `coproc`.
    **dict.fromkeys(("coproc", "!", "{", "if", "while", "until"), ("", 0)),
}
# Any argument of these may be a whole script. Of other runners, only the one after these options.
TAKE_SCRIPTS = {"parallel", "concurrently", "tmux", "screen", "pwsh", "powershell", "cmd", "heroku"}
SCRIPT_OPTIONS = {"-c", "-C", "--call", "--command", "--run", "--exec", "exec"}
# Their options are too many to list, so their arguments are searched for a program that matters.
RUNNERS = {
    *("docker", "docker-compose", "podman", "kubectl", "oc", "fly", "vagrant"),
    *("npx", "npm", "pnpm", "yarn", "bunx", "bundle", "spring", "uv", "uvx", "poetry", "pipenv"),
    *("pdm", "hatch", "pipx", "conda", "mamba", "micromamba", "mise", "asdf", "pyenv", "rbenv"),
    *("direnv", "dotenv", "strace", "nsenter", "unshare", "setpriv", "sshpass"),
    *("xvfb-run", "runuser", "gosu", "coverage", "nix-shell", *TAKE_SCRIPTS),
    "[[",  # to a shell other than Bash, `[[ a || b ]]` runs b
}
# Their arguments are text, whichever program they name.
ONLY_MENTION = {
    *("echo", "printf", "grep", "egrep", "fgrep", "rg", "ag", "ack", "pytest"),
    *("man", "tldr", "which", "type", "for", "case", ":", "false"),
}
NOT_RUNNING = {"install", "add", "remove", "uninstall", "pull", "build", "logs", "show", "info"}
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+|\[[^\]]*+\])?=")


def after_prefix(program: str, arguments: list[str]) -> list[str]:
    valued, before = PREFIXES[program]
    at = 0
    while at < len(arguments):
        argument = arguments[at]
        if program == "command" and argument in {"-v", "-V"}:
            return []
        if program == "env" and (split := re.match(r"-i?S|--split-string=?", argument)):
            return ["eval", "env", argument[split.end() :], *arguments[at + 1 :]]
        if program == "flock" and argument in {"-c", "--command"}:
            return ["sh", "-c", *arguments[at + 1 :]]
        if argument.startswith("-"):
            at += _takes_value(argument, valued.split())
        elif not before:
            break
        else:
            before -= 1
        at += 1
    command = arguments[at:]
    return ["eval", *command] if command and program in {"ssh", "watch"} else command


def _takes_value(option: str, valued: list[str]) -> bool:
    """In a cluster such as `-Eu`, only the last letter takes the next argument."""
    if option.startswith("--"):
        return option in valued
    letters = [f"-{letter}" in valued for letter in option[1:]]
    return any(letters) and not any(letters[:-1])


def fed_by_xargs(options: list[str], command: list[str], stdin: str) -> list[str]:
    for option, following in zip(options, [*options[1:], ""], strict=False):
        if option.startswith(("-I", "-i", "--replace")):
            mark = following if option == "-I" else re.sub(r"^(-[Ii]|--replace=?)", "", option)
            line = stdin.strip() if len(stdin) < 1000 and "\n" not in stdin.strip() else UNKNOWN
            return [word.replace(mark or "{}", line) for word in command]
    items = [UNKNOWN] if re.search(r"['\"\\]", stdin) else stdin.split()
    return [*command, *items] if command else []


def run_by_find(arguments: list[str]) -> Iterator[list[str]]:
    rest = iter(arguments)
    for argument in rest:
        if argument in {"-exec", "-execdir", "-ok", "-okdir"}:
            command = []
            while (word := next(rest, ";")) not in {";", "+"}:
                command.append(word.replace("{}", UNKNOWN))
            yield command
