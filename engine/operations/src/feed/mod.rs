//! Every message's history, live. Each client follows the feed of changes at its own pace.

mod within_scope;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use consign_answers::{HistoryEvent, MessageId, Status};
use consign_hub::{Feed, Hub};
use consign_model::{Change, ChangeKind};

use self::within_scope::FeedScope;
use crate::Operations;
use crate::error::Error;
use crate::messages::detail::show_history_line;

/// From one partition at a time.
const PULL_CHANGES: usize = 256;

/// An event's ID: how far a client has got in each partition of the feed.
///
/// It is made of sequence numbers, which outlast restarts and retention, and of the epoch, which
/// tells when they have lost their meaning.
#[derive(Debug, Clone, PartialEq, Eq)]
struct FeedCursor {
    epoch: u32,
    pub positions: Vec<PartitionPosition>,
}

/// The next line to send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct PartitionPosition {
    pub sequence: u64,
    /// Within that change.
    pub line: usize,
}

impl FeedCursor {
    pub fn new(hub: &Hub, sequences: impl Iterator<Item = u64>) -> FeedCursor {
        let positions = sequences.map(|sequence| PartitionPosition { sequence, line: 0 }).collect();
        FeedCursor { epoch: hub.feed_end().epoch, positions }
    }

    /// Whether this hub can have issued it.
    pub fn fits(&self, hub: &Hub) -> bool {
        let end = hub.feed_end();
        let is_written = |(position, &end): (&PartitionPosition, &u64)| {
            (position.sequence, position.line) <= (end, 0)
        };
        self.epoch == end.epoch
            && self.positions.len() == end.sequences.len()
            && self.positions.iter().zip(&end.sequences).all(is_written)
    }
}

impl fmt::Display for FeedCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.epoch)?;
        self.positions
            .iter()
            .try_for_each(|position| write!(f, "-{}.{}", position.sequence, position.line))
    }
}

impl FromStr for FeedCursor {
    type Err = ();
    fn from_str(text: &str) -> Result<FeedCursor, ()> {
        let position = |text: &str| {
            let (sequence, line) = text.split_once('.')?;
            Some(PartitionPosition { sequence: sequence.parse().ok()?, line: line.parse().ok()? })
        };
        let (epoch, positions) = text.trim().split_once('-').ok_or(())?;
        let positions = positions.split('-').map(position).collect::<Option<_>>().ok_or(())?;
        Ok(FeedCursor { epoch: u32::from_str_radix(epoch, 16).map_err(drop)?, positions })
    }
}

pub struct HistoryFeed {
    followers: Vec<Box<dyn Feed>>,
    cursor: FeedCursor,
    only: Option<MessageId>,
    scope: FeedScope,
}

pub enum FeedEvent {
    Line(HistoryEvent),
    /// Lines are missing, for this reason, and the feed goes on from now.
    Reset(&'static str),
}

impl HistoryFeed {
    /// Goes on after the event `last_id`, or else from now. If the ID cannot be used, a reset comes
    /// with the feed.
    pub fn open(
        ops: &Operations,
        last_id: Option<&str>,
        only: Option<MessageId>,
    ) -> (HistoryFeed, Option<FeedEvent>) {
        let scope = FeedScope::new(ops.scope.messages.clone());
        let cursor = last_id.and_then(|id| id.parse::<FeedCursor>().ok());
        match cursor.filter(|cursor| cursor.fits(&ops.hub)) {
            Some(cursor) => (HistoryFeed::from_cursor(&ops.hub, cursor, only, scope), None),
            None => {
                let reset =
                    last_id.map(|_| FeedEvent::Reset("that Last-Event-ID is not from this log"));
                (HistoryFeed::from_now(&ops.hub, only, scope), reset)
            }
        }
    }

    /// The ID with which to resume from here.
    pub fn id(&self) -> String {
        self.cursor.to_string()
    }

    /// The next events, each with its ID, and the feed to go on with. Empty if there is nothing new.
    pub async fn read_next(
        mut self,
        ops: &Arc<Operations>,
    ) -> Result<(Vec<(String, FeedEvent)>, HistoryFeed), Error> {
        let mut events = Vec::new();
        while events.is_empty() && self.followers.iter().any(|it| it.is_behind()) {
            (events, self) = ops.blocking(move |ops| Ok((self.read(&ops.hub)?, self))).await?;
        }
        Ok((events, self))
    }

    fn from_now(hub: &Hub, only: Option<MessageId>, scope: FeedScope) -> HistoryFeed {
        let followers: Vec<_> = (0..hub.feed_end().sequences.len())
            .map(|partition| hub.follow(partition, None))
            .collect();
        HistoryFeed {
            cursor: FeedCursor::new(hub, followers.iter().map(|it| it.sequence())),
            followers,
            only,
            scope,
        }
    }

    fn from_cursor(
        hub: &Hub,
        cursor: FeedCursor,
        only: Option<MessageId>,
        scope: FeedScope,
    ) -> HistoryFeed {
        let followers = (0..)
            .zip(&cursor.positions)
            .map(|(partition, at)| hub.follow(partition, Some(at.sequence)));
        HistoryFeed { followers: followers.collect(), cursor, only, scope }
    }

    /// Blocks.
    fn read(&mut self, hub: &Hub) -> Result<Vec<(String, FeedEvent)>, Error> {
        let mut events = Vec::new();
        for partition in 0..self.followers.len() {
            let follower = &mut self.followers[partition];

            let expected = follower.sequence();
            let changes = follower.read(PULL_CHANGES)?;
            if changes.first().map_or(follower.sequence(), |first| first.0) != expected {
                *self = HistoryFeed::from_now(hub, self.only, self.scope.clone());
                let reset = FeedEvent::Reset("retention has removed lines that you have not had");
                events.push((self.id(), reset));
                break;
            }
            for numbered in changes {
                self.add(hub, partition, numbered, &mut events)?;
            }
        }
        Ok(events)
    }

    fn add(
        &mut self,
        hub: &Hub,
        partition: usize,
        (sequence, change): (u64, Change),
        events: &mut Vec<(String, FeedEvent)>,
    ) -> Result<(), Error> {
        let message_id = MessageId(change.id);
        let count = change.lines.len();
        let is_wanted = change.kind == ChangeKind::Update
            && self.only.is_none_or(|only| only == message_id)
            && self.scope.has(hub, &change)?;
        let sent = self.cursor.positions[partition].line;
        let next = PartitionPosition { sequence: sequence + 1, line: 0 };
        if let Some(status) = change.state.status().filter(|_| is_wanted).map(Status) {
            for (number, line) in (1..).zip(change.lines).skip(sent) {
                self.cursor.positions[partition] = if number == count {
                    next
                } else {
                    PartitionPosition { sequence, line: number }
                };
                let revision = change.state.revision;
                let event =
                    HistoryEvent { message_id, status, revision, line: show_history_line(line) };
                events.push((self.id(), FeedEvent::Line(event)));
            }
        }
        self.cursor.positions[partition] = next;
        Ok(())
    }
}
