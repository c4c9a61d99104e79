"""A model of a piezoelectric igniter, and the analysis of its measurements."""
