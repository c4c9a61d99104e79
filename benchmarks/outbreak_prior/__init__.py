"""How the fixed coefficients of the `growth` recipe are fitted."""
