"""Models that run behind an HTTP API. Only a model's name in the user's settings, PROVIDER:NAME, turns one on."""
