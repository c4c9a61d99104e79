"""Persistence diagrams and images."""
