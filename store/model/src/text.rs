//! Words from outside, as they are stored.

use std::fmt;
use std::ops::Deref;

use rkyv::{Archive, Deserialize, Serialize};

/// History quotes partners and servers, and every later record repeats a delivery's last error.
const TEXT_BYTES_MAX: usize = 2000;

/// Free text of a bounded length, on one line whatever it quotes.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, Default, PartialEq, Eq)]
pub struct Text(String);

impl From<String> for Text {
    fn from(mut text: String) -> Text {
        if text.len() > TEXT_BYTES_MAX {
            text.truncate(text.floor_char_boundary(TEXT_BYTES_MAX));
            text.push('…');
        }
        // Most texts are printable ASCII, and the compiler checks that many bytes at once.
        if !text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~')) {
            text = text.replace(char::is_control, " ");
        }
        Text(text)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        text.to_owned().into()
    }
}

impl Deref for Text {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<Text> for String {
    fn from(text: Text) -> String {
        text.0
    }
}
