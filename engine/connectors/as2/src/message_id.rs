//! The Message-IDs of our requests.

use consign_model::DeliveryId;

/// Leads a receipt to its delivery with no table, and cannot be guessed: where receipts are
/// unsigned, knowing it is the only proof of being the partner.
pub fn new_message_id(delivery: DeliveryId) -> String {
    format!("<{delivery}.{}@consign>", consign_connector::random_token())
}

/// The delivery that a Message-ID of ours was made for. It is given without its brackets.
pub fn delivery_of(message_id: &str) -> Option<DeliveryId> {
    message_id.split_once('.')?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    use consign_model::MessageId;

    use super::*;

    #[test]
    fn a_message_id_leads_back_to_its_delivery_and_never_recurs() {
        let delivery = DeliveryId { message: MessageId { stamp: 7, hash: 9 }, index: 3 };
        let id = new_message_id(delivery);
        assert_ne!(id, new_message_id(delivery));
        assert_eq!(delivery_of(id.trim_matches(['<', '>'])), Some(delivery));
        assert_eq!(delivery_of("other.1@host"), None);
    }
}
