//! Reads the files out of a `multipart/form-data` body as it streams by.

use axum::body::Bytes;
use consign_mime::{Event, Head, HeadReader, Parameterized, Splitter};
use consign_operations::messages::{DocumentLabel, DocumentPiece};

use crate::problem::Problem;

pub(crate) struct Form {
    splitter: Splitter,
    /// Present while a part's headers are being read.
    head: Option<HeadReader>,
    has_file: bool,
}

impl From<consign_mime::Error> for Problem {
    fn from(error: consign_mime::Error) -> Problem {
        Problem::bad_request(format_args!("the form cannot be read: {error}"))
    }
}

fn start(head: Head) -> Result<DocumentPiece, Problem> {
    let Head::Headers { headers, .. } = head else {
        return Err(Problem::bad_request("a field of the form has no Content-Disposition header"));
    };
    let file_name = Some(headers.file_name().ok_or_else(|| {
        Problem::unprocessable(
            "every field of the form must be a file with a name; other values go in the query",
        )
    })?);
    Ok(DocumentPiece::Start(DocumentLabel {
        file_name,
        content_type: headers.get("Content-Type").map(Into::into),
    }))
}

impl Form {
    pub fn new(content_type: &Parameterized) -> Result<Form, Problem> {
        Ok(Form { splitter: Splitter::new(content_type)?, head: None, has_file: false })
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<Vec<DocumentPiece>, Problem> {
        let mut pieces = Vec::new();
        self.splitter.push(chunk, |event| {
            match event {
                Event::PartStart => self.head = Some(HeadReader::new(true)),
                Event::Data(mut data) => {
                    if let Some(reader) = &mut self.head {
                        let Some(head) = reader.read(&mut data)? else { return Ok(()) };
                        pieces.push(start(head)?);
                        self.head = None;
                    }
                    pieces.push(DocumentPiece::Data(Bytes::copy_from_slice(data)));
                }
                Event::PartEnd { doubtful_cr } => {
                    if let Some(mut reader) = self.head.take() {
                        pieces.push(start(reader.finish())?);
                    } else if doubtful_cr {
                        pieces.push(DocumentPiece::Data(Bytes::from_static(b"\r")));
                    }
                    self.has_file = true;
                }
                Event::Epilogue(_) => {}
            }
            Ok::<_, Problem>(())
        })?;
        Ok(pieces)
    }

    pub fn finish(self) -> Result<(), Problem> {
        self.splitter.finish()?;
        if self.has_file { Ok(()) } else { Err(Problem::unprocessable("the form holds no file")) }
    }
}
