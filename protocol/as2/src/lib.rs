//! Packing and unpacking of AS2 messages and receipts.
