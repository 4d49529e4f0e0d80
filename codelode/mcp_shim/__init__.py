"""The stdio server that agents start: a relay to the daemon's socket."""
