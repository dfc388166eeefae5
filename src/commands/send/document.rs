//! What is uploaded: a file, standard input, or several of them as one multipart.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;

use crate::client::output::printable;
use crate::client::progress;
use crate::client::{Answer, Call};

pub struct Document {
    path: PathBuf,
    pub file_name: Option<String>,
}

pub struct Content {
    label: String,
    reader: Box<dyn Read>,
    length: Option<u64>,
}

impl Document {
    /// `-` is standard input. A file that cannot be read is reported before anything is sent.
    pub fn find(path: &Path) -> anyhow::Result<Document> {
        let mut document = Document { path: path.to_owned(), file_name: None };
        if !document.is_standard_input() {
            let metadata = path.metadata().with_context(|| document.unreadable())?;
            ensure!(!metadata.is_dir(), "{} is a directory; name its files", document.label());
            // To open a named pipe and close it would end its writer.
            if metadata.is_file() {
                document.open()?;
            }
            document.file_name = path.file_name().map(|name| name.to_string_lossy().into_owned());
        }
        Ok(document)
    }

    pub fn is_standard_input(&self) -> bool {
        self.path == Path::new("-")
    }

    pub fn label(&self) -> String {
        match self.is_standard_input() {
            true => "standard input".into(),
            false => printable(&self.path.to_string_lossy()),
        }
    }

    fn unreadable(&self) -> String {
        format!("cannot read {}", self.label())
    }

    pub fn open(&self) -> anyhow::Result<Content> {
        let label = self.label();
        if self.is_standard_input() {
            return Ok(Content { label, reader: Box::new(io::stdin()), length: None });
        }
        let file = File::open(&self.path).with_context(|| self.unreadable())?;
        let metadata = file.metadata().with_context(|| self.unreadable())?;
        // Pipes and the kernel's files say that they are empty.
        Ok(match metadata.len() {
            0 => Content { label, reader: Box::new(file), length: None },
            length => {
                let reader = Box::new(Unchanged { file, left: length });
                Content { label, reader, length: Some(length) }
            }
        })
    }
}

impl Content {
    /// The documents as the parts of one body, and that body's content type.
    pub fn multipart(
        documents: &[Document],
        content_type: Option<&str>,
    ) -> anyhow::Result<(Content, String)> {
        let boundary = format!("consign-{:032x}", fastrand::u128(..));
        let label = format!("{} attachments", documents.len());
        let mut body = Content { label, reader: Box::new(io::empty()), length: Some(0) };
        for document in documents {
            let mut headers = consign_mime::Headers::new();
            headers.push("Content-Type", content_type.unwrap_or("application/octet-stream"));
            let name = document.file_name.as_deref();
            let name = name.context("an attachment needs a name, so it must be a file")?;
            let disposition = consign_mime::attachment_disposition(name);
            let field = disposition.replacen("attachment", "form-data; name=\"file\"", 1);
            headers.push("Content-Disposition", field);
            let opening = format!("--{boundary}\r\n");
            body = body.then_bytes([opening.as_bytes(), &headers.to_bytes(), b"\r\n"].concat());
            body = body.then(document.open()?).then_bytes("\r\n".into());
        }
        let body = body.then_bytes(format!("--{boundary}--\r\n").into());
        Ok((body, format!("multipart/form-data; boundary={boundary}")))
    }

    fn then(self, next: Content) -> Content {
        let length = self.length.zip(next.length).map(|(first, second)| first + second);
        Content { reader: Box::new(self.reader.chain(next.reader)), length, ..self }
    }

    fn then_bytes(self, bytes: Vec<u8>) -> Content {
        let length = Some(bytes.len() as u64);
        self.then(Content { label: String::new(), reader: Box::new(Cursor::new(bytes)), length })
    }

    pub fn upload<T: DeserializeOwned>(self, call: Call) -> anyhow::Result<Answer<T>> {
        let mut reader = progress::bytes(&self.label, self.length).wrap_read(self.reader);
        call.upload(&mut reader, self.length).with_context(|| format!("cannot send {}", self.label))
    }
}

/// Fails before its last bytes if the file is still being written, so that the hub never gets a
/// complete request with half a document.
struct Unchanged {
    file: File,
    left: u64,
}

impl Read for Unchanged {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let read = (&self.file).take(self.left).read(buffer)?;
        self.left -= read as u64;
        if read == 0 || (self.left == 0 && self.file.read(&mut [0])? > 0) {
            return Err(io::Error::other("the file changed while it was read; send it again"));
        }
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_grows_or_shrinks_is_never_read_to_its_end() {
        for (later, is_whole) in [("1234", true), ("12345", false), ("123", false)] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, "1234").unwrap();
            let mut content = Document::find(file.path()).unwrap().open().unwrap();
            std::fs::write(&file, later).unwrap();
            assert_eq!(content.reader.read_exact(&mut [0; 4]).is_ok(), is_whole, "{later}");
        }
    }
}
