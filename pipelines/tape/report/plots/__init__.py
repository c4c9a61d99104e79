"""The report's figures. Each function draws on the matplotlib axis that it is given."""
