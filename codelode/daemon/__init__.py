"""The one process per user that watches, indexes and answers."""
