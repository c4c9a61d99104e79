"""Preparation, Haar hierarchies and roughness of profiles."""
