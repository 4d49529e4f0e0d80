"""What one file says about names: where they are bound and used. `graph` resolves them across files."""
