"""The statistical methods, on arrays in memory."""
