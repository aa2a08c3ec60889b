"""CPU peers: a module for each workload, with `comparisons(setting) -> Iterator[Comparison]`."""
