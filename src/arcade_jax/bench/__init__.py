"""Speed benchmarks, of this package and of its peers."""
