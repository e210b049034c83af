"""`python -m benchmarks`: the product against its baselines, on simulated services."""
