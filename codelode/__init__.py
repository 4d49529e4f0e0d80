"""Local search over a project's code, for coding agents and their users."""

__version__ = "0.1.0"
