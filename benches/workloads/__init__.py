"""Measures the real binary under the workloads of docs/performance.md."""
