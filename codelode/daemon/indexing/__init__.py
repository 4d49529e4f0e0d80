"""Keeps each store in step with its tree: keywords and symbols first, vectors behind them."""
