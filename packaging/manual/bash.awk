# Prints the completion for bash. Follows help.awk.

BEGIN {
  name = "_" program
  gsub(/-/, "_", name)
  print "# Completion for " program ", made from its --help."
  print name "() {"
  print "  local word=$2 before=$3 flags= offer=nothing words="
  print "  if ((COMP_CWORD == 1)); then"
  for (c = 1; c <= commands; c++) names = names " " command[c]
  print "    flags='" all_flags(0) "' offer=words words='" trim(names) "'"
  print "  else"
  print "    case ${COMP_WORDS[1]} in"
  for (c = 1; c <= commands; c++) print_command(c)
  print "    esac"
  print "  fi"
  print "  if [[ $word == -* ]]; then offer=words words=$flags; fi"
  print "  COMPREPLY=()"
  print "  case $offer in"
  print "    words) mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\") ;;"
  print "    folders) compopt -o dirnames ;;"
  print "    files) compopt -o default ;;"
  print "  esac"
  print "}"
  print "complete -F " name " " program
}

function all_flags(c,    e, result) {
  for (e = 1; e <= entries[c]; e++) if (flags[c, e] != "") result = result " " flags[c, e]
  return trim(result)
}

function print_command(c,    e, kind, words) {
  print "      " command[c] ")"
  print "        flags='" all_flags(c) "'"
  print "        case $before in"
  for (e = 1; e <= entries[c]; e++) {
    if (flags[c, e] == "" || value[c, e] == "") continue
    kind = offer(value[c, e])
    words = kind == "words" ? " words='" joined(value[c, e], " ") "'" : ""
    print "          " joined(flags[c, e], " | ") ") offer=" kind words " ;;"
  }
  if (takes_files(c)) print "          *) offer=files ;;"
  print "        esac"
  print "        ;;"
}
