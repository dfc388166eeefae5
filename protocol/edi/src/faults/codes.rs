//! What the error codes of acknowledgements mean.

pub(super) type CodeList = fn(&str) -> Option<&'static str>;

pub(super) fn explain(list: CodeList, code: &str) -> String {
    match list(code.trim_start_matches('0')) {
        Some(words) => words.into(),
        None if code.is_empty() => "it is at fault, with no reason given".into(),
        None => format!("error code {code}, which the partner must explain"),
    }
}

/// TA105, X12 data element I18.
pub(super) fn interchange_note(code: &str) -> Option<&'static str> {
    Some(match code {
        "1" => "the control numbers in ISA13 and IEA02 differ",
        "2" => "the partner does not support the standard in ISA11",
        "3" => "the partner does not support the version in ISA12",
        "4" => "the segment terminator is not valid",
        "5" => "the sender's qualifier in ISA05 is not valid",
        "6" => "the sender ID in ISA06 is not valid",
        "7" => "the receiver's qualifier in ISA07 is not valid",
        "8" => "the receiver ID in ISA08 is not valid",
        "9" => "the receiver ID in ISA08 is unknown",
        "10" => "the authorization qualifier in ISA01 is not valid",
        "11" => "the authorization in ISA02 is not valid",
        "12" => "the security qualifier in ISA03 is not valid",
        "13" => "the security information in ISA04 is not valid",
        "14" => "the date in ISA09 is not valid",
        "15" => "the time in ISA10 is not valid",
        "16" => "the standards identifier in ISA11 is not valid",
        "17" => "the version in ISA12 is not valid",
        "18" => "the control number in ISA13 is not valid",
        "19" => "the request for an acknowledgement in ISA14 is not valid",
        "20" => "the test indicator in ISA15 is not valid",
        "21" => "the number of groups in IEA01 is wrong",
        "22" => "the envelopes are not properly nested",
        "23" => "the file ends too early",
        "24" => "the content is not valid, as with a bad GS segment",
        "25" => "the control number in ISA13 has been used before",
        "26" => "the element separator is not valid",
        "27" => "the component separator in ISA16 is not valid",
        "28" => "the date for a deferred delivery is not valid",
        "29" => "the time for a deferred delivery is not valid",
        "30" => "the time code for a deferred delivery is not valid",
        "31" => "the grade of service is not valid",
        _ => return None,
    })
}

/// AK905 to AK909, X12 data element 716. From 19 on the codes differ between versions.
pub(super) fn group_error(code: &str) -> Option<&'static str> {
    Some(match code {
        "1" => "the partner does not support the kind of group in GS01",
        "2" => "the partner does not support the version in GS08",
        "3" => "the trailer GE is missing",
        "4" => "the control numbers in GS06 and GE02 differ",
        "5" => "the number of sets in GE01 is wrong",
        "6" => "the control number in GS06 is not valid",
        "7" => "the sender's code in GS02 is not valid",
        "8" => "the receiver's code in GS03 is not valid",
        "9" => "the agency code in GS07 is not valid",
        "10" | "11" | "12" | "13" | "14" | "15" | "16" | "17" | "18" => SECURITY_FAILED,
        "19" => "the control number in GS06 occurs twice, or in version 4010 S1E is missing",
        "20" | "21" | "22" | "23" | "24" | "25" | "26" => SECURITY_UNPAIRED,
        _ => return None,
    })
}

const SECURITY_FAILED: &str = "the partner cannot decrypt or authenticate its X12 security";
const SECURITY_UNPAIRED: &str = "a security segment lacks its start or its end";

/// AK502 to AK506 and IK502 to IK506, X12 data elements 718 and 618.
pub(super) fn set_error(code: &str) -> Option<&'static str> {
    Some(match code {
        "1" => "the partner does not support this type of document",
        "2" => "the trailer SE is missing",
        "3" => "the control numbers in ST02 and SE02 differ",
        "4" => "the number of segments in SE01 is wrong",
        "5" | "I5" => "it has faulty segments, which are not named",
        "6" => "the type in ST01 is missing or not valid",
        "7" => "the control number in ST02 is missing or not valid",
        "8" | "9" | "10" | "11" | "12" | "13" | "15" | "16" | "17" => SECURITY_FAILED,
        "18" => "it does not belong in its kind of group",
        "19" => "the implementation guide in ST03 is not valid, or in version 4010 S1E is missing",
        "20" | "21" | "22" | "24" | "25" | "26" | "27" => SECURITY_UNPAIRED,
        "23" => "the control number in ST02 occurs twice in the group",
        "I6" => "the partner does not support the implementation guide in ST03",
        _ => return None,
    })
}

/// AK304 and IK304, X12 data elements 720 and 620.
pub(super) fn segment_error(code: &str) -> Option<&'static str> {
    Some(match code {
        "1" => "the segment's tag is unknown",
        "2" => "the segment is not expected here",
        "3" => "the segment is required, and missing",
        "4" => "the loop occurs too often",
        "5" => "the segment occurs too often",
        "6" => "the segment does not belong in this type of document",
        "7" => "the segment is out of order",
        "8" => "the segment has faulty elements, which are not named",
        "I4" => "the implementation guide does not use this segment",
        "I6" => "the implementation guide requires the segment in this case, and it is missing",
        "I7" => "the loop occurs less often than the implementation guide requires",
        "I8" => "the segment occurs less often than the implementation guide requires",
        "I9" => "the implementation guide does not use this segment in this case",
        _ => return None,
    })
}

/// AK403 and IK403, X12 data elements 723 and 621.
pub(super) fn element_error(code: &str) -> Option<&'static str> {
    Some(match code {
        "1" => "the element is required, and missing",
        "2" => "another element makes this one required, and it is missing",
        "3" => "the segment has too many elements",
        "4" => "the value is too short",
        "5" => "the value is too long",
        "6" => "the value has a character that is not valid",
        "7" => "the code is not valid",
        "8" => "the date is not valid",
        "9" => "the time is not valid",
        "10" => "another element rules this one out",
        "12" => "the element is repeated too often",
        "13" => "the element has too many components",
        "I6" => "the implementation guide does not use this code",
        "I9" => "the implementation guide requires the element in this case, and it is missing",
        "I10" => "the implementation guide does not use this element",
        "I11" => "the element is repeated less often than the implementation guide requires",
        "I12" => "the value does not fit the implementation guide's pattern",
        "I13" => "the implementation guide does not use this element in this case",
        _ => return None,
    })
}

/// EDIFACT data element 0085.
pub(super) fn syntax_error(code: &str) -> Option<&'static str> {
    Some(match code {
        "2" => "the partner does not support the syntax version or level",
        "7" => "the recipient in UNB is not the one that got it",
        "12" => "the value is not valid",
        "13" => "it is required, and missing",
        "14" => "the partner does not support this value here",
        "15" => "the partner does not support it here",
        "16" => "it has too many elements or components",
        "17" => "there is no agreement with the partner that allows it",
        "18" => "it is at fault, with no reason given",
        "19" => "the decimal mark is not valid",
        "20" => "UNA declares a character that cannot be a separator",
        "21" => "it has a character that the character set lacks",
        "22" => "it has a separator that is not valid",
        "23" => "the sender in UNB is unknown",
        "24" => "it is too old",
        "25" => "the partner does not take tests",
        "26" => "the partner has had it before",
        "27" => "the partner does not support its security function",
        "28" => "the references in the header and the trailer differ",
        "29" => "the count in the trailer is wrong",
        "30" => "messages stand both inside and outside groups",
        "31" => "the group has several types of message",
        "32" => "it is empty",
        "33" => "data stands outside any message or group",
        "34" => "explicit nesting is not allowed",
        "35" => "it is repeated too often",
        "36" => "the segment group is repeated too often",
        "37" => "it has the wrong kind of characters, such as letters in a number",
        "38" => "a digit is missing before the decimal mark",
        "39" => "the value is too long",
        "40" => "the value is too short",
        "45" => "it ends with a needless separator",
        "46" => "the partner does not support the character set",
        "47" => "the partner does not support this use of envelopes",
        "48" => "a rule between its elements or segments is broken",
        _ => return None,
    })
}
