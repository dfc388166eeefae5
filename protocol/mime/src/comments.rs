//! Comments in header fields (RFC 5322 §3.2.2): text in parentheses, which may nest.

/// Each character of `field` with its position, and whether it belongs to a comment. A parenthesis
/// that is never closed starts none.
pub fn mark_comments(field: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let (mut comments, mut open, mut depth) = (Vec::new(), 0, 0_usize);
    let mut bytes = field.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, depth) {
            (b'(', 0) => (open, depth) = (at, 1),
            (b'(', _) => depth += 1,
            (b')', 1) => {
                comments.push(open..=at);
                depth = 0;
            }
            (b')', 2..) => depth -= 1,
            (b'\\', 1..) => _ = bytes.next(),
            _ => {}
        }
    }
    let mut comments = comments.into_iter().peekable();
    field.char_indices().map(move |(at, character)| {
        comments.next_if(|comment| *comment.end() < at);
        (at, character, comments.peek().is_some_and(|comment| comment.contains(&at)))
    })
}

/// `field` without its comments.
pub fn without_comments(field: &str) -> String {
    let kept = mark_comments(field).filter(|&(.., is_comment)| !is_comment);
    kept.map(|(_, character, _)| character).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_closed_comments_are_removed() {
        for (field, expected) in [
            ("a (b) c(d)(ü)e", "a  ce"),
            ("a (b (c) \\) d) e", "a  e"),
            ("a (b) (c", "a  (c"),
            ("a) b", "a) b"),
        ] {
            assert_eq!(without_comments(field), expected);
        }
    }
}
