//! From the text of one cell to the value of a key. No error quotes a cell that may be a secret.

use serde_json::Value as Json;

use super::columns::{AS2_ID, Column, NAME, ValueType};

/// A spreadsheet takes these for numbers if they are all digits, and rewrites them.
const ID_KEYS: [&str; 3] = [NAME, AS2_ID, "edi_ids"];
const LIST_SEPARATORS: [char; 4] = [',', ';', '|', '\n'];
/// A spreadsheet writes TRUE and FALSE in its own language.
const TRUE_WORDS: &[&str] =
    &["true", "yes", "y", "1", "on", "x", "wahr", "ja", "vrai", "oui", "verdadero", "vero", "waar"];
const FALSE_WORDS: &[&str] =
    &["false", "no", "n", "0", "off", "falsch", "nein", "faux", "non", "falso", "onwaar"];
const FORMULA_ERRORS: [&str; 7] =
    ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"];

pub(super) fn is_id(column: &Column) -> bool {
    ID_KEYS.iter().any(|key| column.is(key))
}

pub(super) fn value(column: &Column, cell: &str) -> Result<Json, String> {
    if FORMULA_ERRORS.contains(&cell) {
        return Err("holds the error of a formula; mend the formula, or empty the cell".into());
    }
    if cell.contains("-----BEGIN") {
        return Err(
            "holds a certificate or key itself; save that in a file and name the file".into()
        );
    }
    let marked_as_text = marked_as_text(cell).filter(|_| is_id(column));
    if is_id(column) && marked_as_text.is_none() {
        check_id(cell)?;
    }
    let cell = marked_as_text.unwrap_or(cell);
    match column.value_type {
        ValueType::List => Ok(list(cell).collect()),
        ValueType::Flag => flag(cell).map(Json::from),
        ValueType::Integer => match number(cell)? {
            Some(number) if number.is_i64() => Ok(number),
            _ => Err("is not a whole number; write one such as 30, in digits alone".into()),
        },
        ValueType::Number => {
            number(cell)?.ok_or_else(|| "is not a number; write one such as 1.5".into())
        }
        ValueType::NumberOrText => Ok(number(cell)?.unwrap_or_else(|| cell.into())),
        ValueType::Text | ValueType::OpenTable | ValueType::Table => Ok(cell.into()),
    }
}

/// `="00123"` and `'00123` are how people keep a spreadsheet from dropping the zeros.
fn marked_as_text(cell: &str) -> Option<&str> {
    let formula = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    formula.or_else(|| cell.strip_prefix('\'').filter(|rest| is_digits(rest)))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Refuses 1.23E+11, 123456.0 and 123,456,789.
fn check_id(cell: &str) -> Result<(), String> {
    let has_exponent = |id: &str| {
        let id = id.rsplit(':').next().unwrap_or(id).to_ascii_uppercase();
        id.split_once("E+").is_some_and(|(mantissa, exponent)| {
            is_digits(&mantissa.replacen('.', "", 1)) && is_digits(exponent)
        })
    };
    let has_decimals = cell
        .split_once(['.', ','])
        .is_some_and(|(whole, decimals)| is_digits(whole) && matches!(decimals, "0" | "00"));
    let is_grouped = cell.split_once(',').is_some_and(|(first, rest)| {
        let is_group = |group: &str| group.len() == 3 && is_digits(group);
        first.len() <= 3 && is_digits(first) && rest.split(',').all(is_group)
    });
    if list(cell).any(has_exponent) || has_decimals || is_grouped {
        return Err(format!(
            "{cell:?} looks like an ID that the spreadsheet has rewritten as a number; format the \
             column as text and type the ID again. If it is meant, write it as =\"…\""
        ));
    }
    Ok(())
}

/// It may also be written as in the configuration: `["a", "b"]`.
fn list(cell: &str) -> impl Iterator<Item = &str> {
    let inner = cell.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(cell);
    let items = inner.split(LIST_SEPARATORS).map(|item| item.trim().trim_matches(['"', '\'']));
    items.filter(|item| !item.is_empty())
}

fn flag(cell: &str) -> Result<bool, String> {
    match cell.to_lowercase().as_str() {
        word if TRUE_WORDS.contains(&word) => Ok(true),
        word if FALSE_WORDS.contains(&word) => Ok(false),
        _ => Err("is neither yes nor no; write one of those, or true or false".into()),
    }
}

/// With a decimal point or comma. `None` if it is no number.
fn number(cell: &str) -> Result<Option<Json>, String> {
    let (whole, decimals) = cell.split_once(['.', ',']).unwrap_or((cell, "0"));
    if !is_digits(whole) || !is_digits(decimals) {
        return Ok(None);
    }
    if decimals.len() == 3 && whole.len() <= 3 && whole != "0" {
        return Err(format!(
            "{cell:?} may have decimals or a separator of thousands; write it without that \
             separator, or with more or fewer decimals"
        ));
    }
    Ok(match decimals.trim_end_matches('0') {
        "" => whole.parse::<i64>().ok().map(Json::from),
        _ => format!("{whole}.{decimals}").parse::<f64>().ok().map(Json::from),
    })
}
