"""A project's dependencies, and the docs and source of their exact versions."""
