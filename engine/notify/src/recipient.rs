//! Who hears of what.

use consign_config::Config;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Channel {
    Mail,
    Webhook,
}

impl Channel {
    pub const ALL: [Channel; 2] = [Channel::Mail, Channel::Webhook];

    pub fn name(self) -> &'static str {
        match self {
            Channel::Mail => "mail",
            Channel::Webhook => "webhook",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Recipient {
    /// Sorted, so that two lists of the same people share one digest.
    Mail(Vec<String>),
    Webhook,
}

impl Recipient {
    /// Mail goes to the target's addresses if it has any, else to the system's.
    pub fn of(config: &Config, channel: Channel, target: Option<&str>) -> Option<Recipient> {
        if channel == Channel::Webhook {
            return config.settings.webhook.as_ref().map(|_| Recipient::Webhook);
        }
        let own = target.and_then(|name| config.targets.get(name)).map(|target| &target.notify);
        let mut addresses =
            own.filter(|own| !own.is_empty()).unwrap_or(&config.settings.notify).clone();
        addresses.sort();
        addresses.dedup();
        (config.smtp.is_some() && !addresses.is_empty()).then_some(Recipient::Mail(addresses))
    }

    pub fn all(config: &Config) -> impl Iterator<Item = Recipient> {
        let targets = config.targets.keys().map(|name| (Channel::Mail, Some(name.as_str())));
        let audiences =
            [(Channel::Webhook, None), (Channel::Mail, None)].into_iter().chain(targets);
        audiences.filter_map(|(channel, target)| Recipient::of(config, channel, target))
    }

    /// Of the alert that says that it gets no notices.
    pub fn subject(&self) -> String {
        match self {
            Recipient::Mail(addresses) => format!("mail/{}", addresses.join(", ")),
            Recipient::Webhook => "webhook".into(),
        }
    }

    pub fn channel(&self) -> Channel {
        match self {
            Recipient::Mail(_) => Channel::Mail,
            Recipient::Webhook => Channel::Webhook,
        }
    }
}
