freshet(1)

# NAME

freshet - get a big file or folder onto every machine of a LAN

# SYNOPSIS

*freshet* _COMMAND_ [_OPTIONS_] [_ARGUMENTS_]++
*freshet* [_COMMAND_] *--help*++
*freshet --version*

# DESCRIPTION

Peers exchange a share's blocks, and random linear combinations of them. They
check every packet against homomorphic hashes. A share is named by its link.
Anyone who has the link can fetch the share, and nobody else can.

*seed* and *fetch* each handle one share. *daemon* handles many, remembers them
across restarts, and takes its orders from *add* and the commands after it.
These talk to the user's own daemon, or else to the system's, which takes
*sudo*(8).

# COMMANDS

@COMMANDS@
# EXIT STATUS

0 for done, 1 for failed, 2 for a wrong argument, variable or config file. A
command that SIGINT or SIGTERM ends while it has nothing to save gives 130 or
143. An error is one line on standard error: the cause, then the remedy.

# ENVIRONMENT

Each setting is also a variable, such as *FRESHET_STATE_DIR* or
*FRESHET_LISTEN*, and a key of the TOML file that *--config* or *FRESHET_CONFIG*
names. A flag overrides a variable, and a variable the file.

*FRESHET_LINK* is the link for a command that is given none. Unlike an argument,
it is never in the process list. Nor is a link on standard input, which the
argument *-* stands for.

# FILES

_~/.local/state/freshet_
	A user's identity, manifests and progress; under *$XDG_STATE_HOME* if that is
	set. Other machines with the same home folder keep theirs in _machines_ there.

_~/.config/freshet/config.toml_
	A user's settings.

_/etc/freshet/daemon.toml_
	The settings of *freshet.service*.

_/var/lib/freshet_, _/srv/freshet_
	The service's state and control socket, and what it has fetched.

# EXAMPLES

On one machine, and then on each of the others:

```
freshet seed model.bin
freshet fetch LINK
```

To copy a disk onto the disks of the other machines, whose content is lost:

```
sudo freshet seed /dev/sdb
sudo freshet fetch LINK -o /dev/sda --overwrite-device
```

With the service:

```
sudo systemctl enable --now freshet
sudo freshet add --wait LINK
```

To put each new version on the machines that have added a channel's link:

```
sudo freshet publish prod /srv/freshet/model-v2
sudo freshet status prod --wait-for 50
```

# SEE ALSO

*freshet-lab*(1), and the manual in _share/doc/freshet_ under the prefix of the
installation.
