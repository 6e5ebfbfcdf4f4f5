#!/usr/bin/env bash
# Installs a build under a temporary prefix, and uses it from there: library, man pages, completion, program.
# Usage: prefix.sh BUILD_FOLDER
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
source "$here/common.sh"
cmake=${CMAKE:-cmake}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Staged and then moved, so nothing may rely on where it was installed.
DESTDIR=$work/stage "$cmake" --install "$1" --prefix /prefix >/dev/null
prefix="$work/a prefix"
mv "$work/stage/prefix" "$prefix"
rmdir "$work/stage" || fail "files were installed outside the prefix"
PATH=$prefix/bin:$PATH

"$cmake" -S "$here/example" -B "$work/example" -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >/dev/null
"$cmake" --build "$work/example"
"$work/example/round_trip"
if grep -e -Wconversion "$work/example/compile_commands.json"; then fail "our warning flags reach users"; fi

# offered PROGRAM WORD... prints what bash offers for the last word.
offered() {
  COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
  "_${1//-/_}" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  printf '%s\n' "${COMPREPLY[@]}"
}

for program in freshet freshet-lab; do
  # shellcheck source=/dev/null
  source "$prefix/share/bash-completion/completions/$program"
  page=$(zcat "$prefix/share/man/man1/$program.1.gz" | tr -d '\\&')
  commands=$(offered "$program" '')
  [[ $commands == "$("$program" --help | sed -nE '/^subcommands:/I,$ s/^  ([a-z-]+) .*/\1/p')" ]] ||
    fail "the commands of $program are not those that are offered"
  for command in $commands; do
    section=$(sed -n "/^\.SS $program $command /,/^\.S[SH] /p" <<<"$page")
    flags=$(offered "$program" "$command" --)
    for flag in $("$program" "$command" --help | sed -nE 's/^ {2,10}(-., *)?(--[a-z0-9-]+).*/\2/p'); do
      grep -qxe "$flag" <<<"$flags" || fail "$program $command $flag is not offered"
      [[ $flag == --help || $section =~ $flag(fR|,) ]] || fail "$program $command $flag is not in the man page"
    done
  done
done
zgrep -q 'fhe keygen' "$prefix/share/man/man1/freshet-lab.1.gz" || fail "nested commands are not in the man page"
[[ $(offered freshet fetch --coding d) == dense ]] || fail "the choices of a flag are not offered"

"$here/transfer.sh"
