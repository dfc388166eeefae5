//! Sources and targets: AS2, files and HTTP.
