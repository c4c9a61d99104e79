"""Fits a material to measured degrees of intimate contact."""
