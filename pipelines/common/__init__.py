"""What more than one pipeline needs."""
