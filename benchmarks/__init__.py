"""Speed and memory. Each module runs alone, as `python -m benchmarks.NAME`."""
