"""Models that tell tapes apart and predict their contact."""
