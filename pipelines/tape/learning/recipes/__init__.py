"""How each recipe is trained and scored on a lake."""
