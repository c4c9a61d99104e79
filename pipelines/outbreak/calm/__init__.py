"""CALM: boosted trees on a few of some 45,000 time-series features."""
