# Prints the man page $TEMPLATE, with the version and the commands filled in. Follows help.awk.

BEGIN {
  while ((getline text < ENVIRON["TEMPLATE"]) > 0) {
    sub(/@VERSION@/, version, text)
    if (text == "@COMMANDS@") for (c = 1; c <= commands; c++) print_family(c)
    else print text
  }
}

function roff(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  gsub(/`/, "\\(aq", text)
  gsub(/[|]/, "|\\:", text)  # A long list of choices may break there.
  return "\\&" text
}

function print_family(c,    nested) {
  print_command(c)
  for (nested = commands + 1; nested <= described; nested++) if (parent[nested] == c) print_command(nested)
}

function print_command(c,    e, term) {
  print ".SS \"" roff(program " " command[c] " " usage[c]) "\""
  print roff(summary[c]) "."
  for (e = 1; e <= entries[c]; e++) {
    if (flags[c, e] ~ /--help$/) continue
    term = flags[c, e] == "" ? "" : "\\fB" roff(joined(flags[c, e], ", ")) "\\fR"
    if (value[c, e] != "") term = term (term == "" ? "" : " ") "\\fI" roff(value[c, e]) "\\fR"
    print ".TP"
    print term
    print roff(meaning[c, e])
  }
}
