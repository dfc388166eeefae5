//! The only paths there are. None of them reaches a file system.

use std::fmt;

use super::refusal::Refusal;

const NAME_BYTES_MAX: usize = 255;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Folder {
    Root,
    In,
    Out,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Path {
    Folder(Folder),
    File(Folder, String),
}

impl Path {
    /// A relative path starts at the root, and `..` ends there.
    pub fn parse(text: &str) -> Result<Path, Refusal> {
        let mut parts = Vec::new();
        // Clients on Windows join paths with a backslash.
        for part in text.split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                name => parts.push(name),
            }
        }
        let named = |name: &str| {
            let folders = [("in", Folder::In), ("out", Folder::Out)].into_iter();
            folders.into_iter().find(|(own, _)| name.eq_ignore_ascii_case(own)).map(|(_, it)| it)
        };
        match parts[..] {
            [] => Ok(Path::Folder(Folder::Root)),
            [name] => {
                named(name).map_or_else(|| file(Folder::Root, name), |it| Ok(Path::Folder(it)))
            }
            [folder, name] => file(named(folder).ok_or_else(Refusal::no_such_file)?, name),
            _ => Err(Refusal::no_such_file()),
        }
    }
}

fn file(folder: Folder, name: &str) -> Result<Path, Refusal> {
    if name.len() > NAME_BYTES_MAX || name.contains(char::is_control) {
        return Err(Refusal::denied(format!(
            "a name has at most {NAME_BYTES_MAX} bytes, and no control character"
        )));
    }
    Ok(Path::File(folder, name.to_owned()))
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Path::Folder(Folder::Root) => f.write_str("/"),
            Path::Folder(Folder::In) => f.write_str("/in"),
            Path::Folder(Folder::Out) => f.write_str("/out"),
            Path::File(Folder::Root, name) => write!(f, "/{name}"),
            Path::File(folder, name) => write!(f, "{}/{name}", Path::Folder(*folder)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leaves_the_two_folders() {
        for (given, expected) in [
            ("", Some("/")),
            ("../../..", Some("/")),
            ("./IN/", Some("/in")),
            ("in\\a b.edi", Some("/in/a b.edi")),
            ("/in/../../out//x", Some("/out/x")),
            ("/in/../../etc/passwd", None),
            ("/in/sub/x", None),
            ("/in/a\nb", None),
            ("/in/a\0b", None),
        ] {
            let parsed = Path::parse(given).ok().map(|path| path.to_string());
            assert_eq!(parsed.as_deref(), expected, "{given:?}");
        }
    }
}
