"""Arrays in, arrays out: daily series, regression, feature filters and scores."""
