"""Benchmarks. Start them with bench/run."""
