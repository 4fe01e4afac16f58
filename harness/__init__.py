"""What the tests and the benchmarks share: data sets, throwaway servers and jobs."""
