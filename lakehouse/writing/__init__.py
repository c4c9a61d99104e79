"""What adds to a lake: sources, derived partitions and models."""
