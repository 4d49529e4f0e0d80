"""Which libraries a project uses, and where they are on this machine. Nothing here runs a program or uses a network."""
