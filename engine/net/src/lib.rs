//! HTTP and TLS on glommio, and the pool for blocking work.
