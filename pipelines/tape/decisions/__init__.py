"""Accepting a lot, choosing a process and calibrating the model."""
