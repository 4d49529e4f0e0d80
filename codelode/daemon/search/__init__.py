"""A query's way from words to verified hits."""
