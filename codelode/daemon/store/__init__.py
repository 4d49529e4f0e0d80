"""All SQL: one index per project, and the embedding cache that they share."""
