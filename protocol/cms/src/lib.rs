//! Streaming CMS over OpenSSL's primitives.
