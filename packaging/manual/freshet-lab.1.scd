freshet-lab(1)

# NAME

freshet-lab - test swarms, attacks, a simulator and benchmarks for Freshet

# SYNOPSIS

*freshet-lab* _COMMAND_ [_OPTIONS_] [_ARGUMENTS_]++
*freshet-lab* [_COMMAND_] *--help*++
*freshet-lab --version*

# DESCRIPTION

Attacks and measures swarms of your own. None of this is in *freshet*(1), which
cannot turn checking off.

It also has ciphers, compressors and homomorphic encryption on the GPU. DES and
that homomorphic scheme are broken, and are here for study.

# COMMANDS

@COMMANDS@
# EXIT STATUS

0 for done, 1 for failed, 2 for wrong usage.

# ENVIRONMENT

*FRESHET_LINK* is the link for *pollute* and *defend*, and *FRESHET_KEY* the key
for *crypt*, when the command is given none.

# EXAMPLES

A seed, four fetchers and a polluter on loopback:

```
freshet-lab swarm --coding dense
```

The workbench, at the address that this prints:

```
freshet-lab serve
```

# SEE ALSO

*freshet*(1), and the manual in _share/doc/freshet_ under the prefix of the
installation.
