"""Compiled loops of the learning package: arrays in, arrays out."""
