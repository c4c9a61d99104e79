"""Declarations as TOML: datasets, materials, processes, preparations and devices."""
