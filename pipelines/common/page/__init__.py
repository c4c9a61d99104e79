"""The self-contained HTML page and the plot style that all pipelines share."""
