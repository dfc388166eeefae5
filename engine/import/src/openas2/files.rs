//! XML and Java properties files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use roxmltree::{Document, ParsingOptions};

/// The partnerships of 10,000 partners take about 20 MiB.
const FILE_BYTES_MAX: u64 = 64 << 20;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= FILE_BYTES_MAX, "{} is larger than 64 MiB", path.display());
    Ok(bytes)
}

/// In the encoding of its byte order mark, or else the one that it declares.
pub fn read_xml(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    let (text, encoding, is_malformed) = declared_encoding(&bytes).unwrap_or(UTF_8).decode(&bytes);
    ensure!(!is_malformed, "{} is not {}; save it as UTF-8", path.display(), encoding.name());
    Ok(text.into_owned())
}

fn declared_encoding(xml: &[u8]) -> Option<&'static Encoding> {
    let declaration = xml.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    let (_, rest) = str::from_utf8(declaration).ok()?.split_once("encoding")?;
    Encoding::for_label(rest.split(['"', '\'']).nth(1)?.as_bytes())
}

pub fn parse_xml<'a>(text: &'a str, path: &Path, root: &str) -> Result<Document<'a>> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text.trim_start(), options)
        .with_context(|| format!("{} is not well-formed XML", path.display()))?;
    let found = document.root_element().tag_name().name();
    ensure!(found == root, "{} starts with <{found}>, where <{root}> is expected", path.display());
    Ok(document)
}

/// Latin-1, as Java reads it, unless a byte order mark says otherwise.
pub fn read_properties(path: &Path) -> Result<Vec<(String, String)>> {
    jprop::parse_str_to_vec(WINDOWS_1252.decode(&read(path)?).0)
        .map_err(|error| anyhow!("{} is not a Java properties file: {error:?}", path.display()))
}
