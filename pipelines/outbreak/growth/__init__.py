"""The default forecaster: growth relative to the last fortnight."""
