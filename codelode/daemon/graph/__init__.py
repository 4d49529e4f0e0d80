"""The symbol graph: what names mean across files, and the questions asked of it."""
