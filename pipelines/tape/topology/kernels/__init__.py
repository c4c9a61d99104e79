"""Compiled loops for diagrams and images: arrays in, arrays out."""
