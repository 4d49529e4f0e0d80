"""The command line: set-up, service installation and one command for each tool."""
