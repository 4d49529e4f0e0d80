"""A project's files on disk: which there are, what they hold and when they change."""
