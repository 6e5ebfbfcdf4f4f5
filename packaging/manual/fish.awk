# Prints the completion for fish. Follows help.awk.

BEGIN {
  print "# Completion for " program ", made from its --help."
  for (c = 1; c <= commands; c++) {
    print "complete -c " program " -n __fish_use_subcommand -f -a " command[c] " -d " quoted(summary[c])
    print_command(c)
  }
}

function quoted(text) {
  gsub(/['\\]/, "\\\\&", text)
  return "'" text "'"
}

function argument(name,    kind) {
  if (name == "") return ""
  kind = offer(name)
  if (kind == "words") return " -x -a " quoted(joined(name, " "))
  return kind == "files" ? " -r -F" : kind == "folders" ? " -x -a '(__fish_complete_directories)'" : " -x"
}

function print_command(c,    start, e, names) {
  start = "complete -c " program " -n '__fish_seen_subcommand_from " command[c] "'"
  if (!takes_files(c)) print start " -f"
  for (e = 1; e <= entries[c]; e++) {
    if (flags[c, e] == "") continue
    names = " " flags[c, e]
    gsub(/ -/, " -s ", names)
    gsub(/ -s -/, " -l ", names)
    print start names argument(value[c, e]) " -d " quoted(meaning[c, e])
  }
}
