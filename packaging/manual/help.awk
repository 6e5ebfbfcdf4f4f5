# Reads the help of $PROGRAM and of each of its commands, for the script that follows this one to print.
#
#   program, commands
#   For command c, from 1 (0 is the program itself): command[c], summary[c], usage[c], entries[c]
#   For its entry e, from 1: flags[c, e]   "-o --output", or empty for a positional argument
#                            value[c, e]   "PATH" or "auto|cpu|gpu", or empty for a switch
#                            meaning[c, e]
#   Nested commands, such as "fhe keygen", follow the others, up to described. Each has a parent[c].

BEGIN {
  DESCRIPTION_COLUMN = 31  # Where CLI11 starts one.
  program = ENVIRON["PROGRAM"]
  sub(/.*\//, "", program)
  read_help(0)
  if (commands == 0) fail("it lists no commands")
  described = commands
  for (c = 1; c <= described; c++) read_help(c)
}

function fail(cause) {
  print "Cannot read the help of " program ": " cause > "/dev/stderr"
  exit 1
}

function trim(text) {
  gsub(/^ +| +$/, "", text)
  return text
}

# Fills line[], and returns its length.
function run(arguments,    pipe, count, text) {
  split("", line)
  pipe = "\"$PROGRAM\" " arguments
  while ((pipe | getline text) > 0) line[++count] = text
  if (close(pipe) != 0 || count == 0) fail(arguments " failed")
  return count
}

function is_continuation(text) {
  return match(text, /[^ ]/) >= DESCRIPTION_COLUMN
}

function read_help(c,    count, i, heading, term, text) {
  count = run(command[c] " --help")
  for (i = 1; i <= count; i++) {
    text = line[i]
    if (text ~ "^(Usage: )?([^ ]*/)?" program " .*\\[OPTIONS\\]") {
      usage[c] = substr(text, index(text, "[OPTIONS]"))
    } else if (text ~ /^[A-Z][A-Za-z ]*:$/) {
      heading = tolower(text)
    } else if (heading != "" && text ~ /^ +[^ ]/) {
      # A term that fills its column has its description on the next line.
      if (substr(text, DESCRIPTION_COLUMN - 2, 2) != "  " && is_continuation(line[i + 1])) {
        term = text
        text = ""
      } else {
        term = substr(text, 1, DESCRIPTION_COLUMN - 1)
        text = substr(text, DESCRIPTION_COLUMN)
      }
      while (is_continuation(line[i + 1])) text = trim(text) " " trim(line[++i])
      if (heading != "subcommands:") {
        add_entry(c, trim(term), trim(text))
      } else if (c == 0) {
        command[++commands] = trim(term)
        summary[commands] = trim(text)
        is_command[trim(term)] = 1
      } else if (!(trim(term) in is_command)) {  # `daemon add` is only another spelling.
        command[++described] = command[c] " " trim(term)
        summary[described] = trim(text)
        parent[described] = c
      }
    }
  }
  if (usage[c] == "" || entries[c] == 0) fail(command[c] " --help has no usage or no options")
}

function add_entry(c, term, text,    e) {
  e = ++entries[c]
  meaning[c, e] = text
  gsub(/, +-/, ",-", term)
  if (match(term, /^-[^ ]*/)) {
    flags[c, e] = substr(term, 1, RLENGTH)
    term = substr(term, RLENGTH + 1)
    gsub(/,/, " ", flags[c, e])
  }
  sub(/ (REQUIRED|\.\.\.|Needs:|Excludes:|\(Env:).*/, "", term)
  # CLI11 spells out a number's type and its check.
  if (match(term, /[{].*[}]/)) {
    term = substr(term, RSTART + 1, RLENGTH - 2)
    gsub(/,/, "|", term)
  } else if (term ~ /INT in /) {
    term = "N"
  }
  value[c, e] = trim(term)
}

# What a shell can offer for a value: "words", "folders", "files" or "nothing".
function offer(name) {
  if (name ~ /^[a-z0-9].*[|]/) return "words"
  if (name ~ /DIR$/) return "folders"
  return name ~ /(PATH|FILE|SCENARIO|SHARE|SOURCE|^IN$|^OUT$)/ ? "files" : "nothing"
}

# The choices of "none|sample:P|batch" that are whole words, or the flags of "-o --output", rejoined.
function joined(list, separator,    count, parts, i, result) {
  count = split(list, parts, /[| ]/)
  for (i = 1; i <= count; i++) {
    if (parts[i] !~ /:/) result = result (result == "" ? "" : separator) parts[i]
  }
  return result
}

function takes_files(c,    e) {
  for (e in parent) if (parent[e] == c && takes_files(e)) return 1
  for (e = 1; e <= entries[c]; e++) {
    if (flags[c, e] == "" && offer(value[c, e]) == "files") return 1
  }
  return 0
}
