# Prints the scdoc source $TEMPLATE, with the commands filled in. Follows help.awk.

BEGIN {
  while ((getline text < ENVIRON["TEMPLATE"]) > 0) {
    if (text == "@COMMANDS@") for (c = 1; c <= commands; c++) print_family(c)
    else print text
  }
}

function escaped(text) {
  gsub(/[\\*_]/, "\\\\&", text)
  return text ~ /^[-.|[]/ ? "\\" text : text
}

function print_family(c,    nested) {
  print_command(c)
  for (nested = commands + 1; nested <= described; nested++) if (parent[nested] == c) print_command(nested)
}

function print_command(c,    e, term) {
  print "## " program " " command[c] " " usage[c] "\n"
  print escaped(summary[c]) ".\n"
  for (e = 1; e <= entries[c]; e++) {
    if (flags[c, e] ~ /--help$/) continue
    term = flags[c, e] == "" ? "" : "*" joined(flags[c, e], ", ") "*"
    if (value[c, e] != "") term = term (term == "" ? "" : " ") "_" escaped(value[c, e]) "_"
    print term "\n\t" escaped(meaning[c, e]) "\n"
  }
}
