"""Is a lot like the qualified ones, and does a tape drift?"""
