"""Draws warpmark's results. It reads the harness's JSON and computes no statistics of its own."""
