"""The swarm benchmark behind tools/swarm-bench."""
