"""Compiled loops over heights: arrays in, arrays out."""
