"""The tape, outbreak and ElectroPen pipelines, and the command that runs them."""
