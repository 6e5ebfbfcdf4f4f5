# Prints the completion for zsh. Follows help.awk.

BEGIN {
  print "#compdef " program
  print "# Made from its --help."
  print "if ((CURRENT == 2)); then"
  print "  local -a choices=("
  for (c = 1; c <= commands; c++) print "    " quoted(command[c] ":" summary[c])
  print "  )"
  print "  _describe command choices"
  print "  return"
  print "fi"
  print "shift words"
  print "((CURRENT--))"
  print "case $words[1] in"
  for (c = 1; c <= commands; c++) print_command(c)
  print "esac"
}

function quoted(text) {
  gsub(/'/, "'\"'\"'", text)
  return "'" text "'"
}

function escaped(text) {
  gsub(/\[|\]|:/, "\\\\&", text)
  return text
}

function action(name,    kind) {
  kind = offer(name)
  if (kind == "words") return "(" joined(name, " ") ")"
  return kind == "files" ? "_files" : kind == "folders" ? "_files -/" : " "
}

function print_command(c,    e, count, names, i, argument) {
  print "  " command[c] ") _arguments \\"
  for (e = 1; e <= entries[c]; e++) {
    argument = value[c, e] == "" ? "" : ":" escaped(value[c, e]) ":" action(value[c, e])
    count = split(flags[c, e], names, " ")
    for (i = 1; i <= count; i++) print "    " quoted("*" names[i] "[" escaped(meaning[c, e]) "]" argument) " \\"
  }
  print "    '*:argument:" (takes_files(c) ? "_files" : " ") "' ;;"
}
