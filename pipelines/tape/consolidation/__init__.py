"""Heat and squeeze flow between two plies."""
