"""From tables of cases, regions, borders and covariates into the lake."""
