"""Measures a cluster of the real binary, on a real PostgreSQL and MinIO."""
