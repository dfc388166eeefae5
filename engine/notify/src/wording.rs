//! A digest as its readers get it: the webhook's JSON, and the words of a mail.

use std::cmp::Reverse;

use consign_hub::{Hub, SystemAlertKind};
use consign_model::{AlertKind, Message, Time};
use serde::Serialize;

use crate::digest::Digest;
use crate::notice::{Cause, Notice, one_line};

#[derive(Serialize)]
pub(crate) struct NoticeBody {
    /// Made of our own words and a number alone, so it is safe in a header or a chat's markup.
    pub text: String,
    count: u64,
    causes: Vec<Counted>,
    /// How many had a cause that is not listed.
    other_causes: u64,
    sample: Vec<SampleLine>,
}

#[derive(Serialize)]
struct Counted {
    #[serde(flatten)]
    cause: Cause,
    count: u64,
}

#[derive(Serialize)]
struct SampleLine {
    #[serde(flatten)]
    cause: Cause,
    raised_at: String,
    message_id: Option<String>,
    from: Option<String>,
    to: Option<String>,
    file_name: Option<String>,
}

fn headline(kind: &str) -> &'static str {
    let of_message = AlertKind::from_name(kind).map(|kind| match kind {
        AlertKind::MessageFailed => "a message failed",
        AlertKind::DeliveryStalled => "a delivery is stalled",
        AlertKind::MessageNotRouted => "a message matches no route",
        AlertKind::ReceiptUndelivered => "a receipt did not reach its partner",
        AlertKind::AckOverdue => "an acknowledgement is overdue",
        AlertKind::AckRejected => "a partner rejected a document",
    });
    let of_hub = SystemAlertKind::ALL.iter().find(|it| it.name() == kind).map(|it| it.headline());
    // Only a later release can have saved a kind that is neither.
    of_message.or(of_hub).unwrap_or("an alert was raised")
}

fn describe(Cause { kind, target, text }: &Cause) -> String {
    match target {
        Some(target) => format!("{kind} at {}: {text}", one_line(target)),
        None => format!("{kind}: {text}"),
    }
}

impl SampleLine {
    /// A message that cannot be read now is named by its ID alone.
    fn new(hub: &Hub, notice: Notice) -> SampleLine {
        let read = |id: &str| futures_lite::future::block_on(hub.message(id.parse().ok()?)).ok()?;
        let message: Option<Message> = notice.message_id.as_deref().and_then(read);
        let facts = message.as_ref().map(|message| &message.facts);
        SampleLine {
            cause: notice.cause,
            raised_at: Time(notice.raised_at).to_string(),
            message_id: notice.message_id,
            from: facts.map(|facts| one_line(&facts.from)),
            to: facts.map(|facts| one_line(&facts.to)),
            file_name: facts.and_then(|facts| facts.file_name()).map(one_line),
        }
    }

    fn paragraph(&self) -> String {
        let cause = Some(describe(&self.cause));
        let rows = [
            ("Alert", &cause),
            ("Raised", &Some(self.raised_at.clone())),
            ("Message", &self.message_id),
            ("From", &self.from),
            ("To", &self.to),
            ("File", &self.file_name),
        ];
        let line = |(label, value): (&str, &Option<String>)| {
            Some(format!("{label:<9}{}\n", value.as_ref()?))
        };
        rows.into_iter().filter_map(line).collect()
    }
}

impl NoticeBody {
    pub fn new(hub: &Hub, Digest { count, mut causes, sample }: Digest) -> NoticeBody {
        causes.sort_by_key(|&(_, count)| Reverse(count));
        NoticeBody {
            text: match &sample[..] {
                [only] => format!("Consign: {}", headline(&only.cause.kind)),
                _ => format!("Consign: {count} alerts"),
            },
            count,
            other_causes: count.saturating_sub(causes.iter().map(|&(_, count)| count).sum()),
            causes: causes.into_iter().map(|(cause, count)| Counted { cause, count }).collect(),
            sample: sample.into_iter().map(|notice| SampleLine::new(hub, notice)).collect(),
        }
    }

    pub fn body(&self) -> String {
        let mut paragraphs = Vec::new();
        if self.count > 1 {
            let line = |it: &Counted| format!("{:>7}  {}\n", it.count, describe(&it.cause));
            let mut counts: String = self.causes.iter().map(line).collect();
            if self.other_causes > 0 {
                counts += &format!("{:>7}  other causes\n", self.other_causes);
            }
            paragraphs.push(format!("{} alerts were raised:\n", self.count));
            paragraphs.extend([counts, format!("The first {}:\n", self.sample.len())]);
        }
        paragraphs.extend(self.sample.iter().map(SampleLine::paragraph));
        paragraphs.push("The console and `consign alerts` show which are still open.\n".into());
        paragraphs.join("\n")
    }
}
