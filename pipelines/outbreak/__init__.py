"""Forecasts of an outbreak that is reported by region."""
