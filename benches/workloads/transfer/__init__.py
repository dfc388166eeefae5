"""The benchmarks of the SFTP and S3 connectors."""
