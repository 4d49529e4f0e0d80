"""Text to records. Nothing here touches a project's files or a database."""
