"""What clients and the daemon agree on. Every client start pays for these imports, so they stay light."""
