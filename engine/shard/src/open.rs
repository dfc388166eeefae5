//! Brings a shard back: the checkpoint, the log after it, and then what was under way.

use std::cell::{Cell, RefCell};

use consign_log::{Checkpoint, Disk, Location, LogError, Logged, Replay, Segments, TornTail};
use consign_model::{ChangeKind, MessageId};

use crate::commit::{Output, index_change};
use crate::{Host, ShardEngine, ShardOptions};
use consign_core::{Gates, MessageTable, ShardMessage, announce};

impl<D: Disk, H: Host> ShardEngine<D, H> {
    /// Also returns the torn tails that it has cut off and kept aside.
    pub async fn open(
        segments: Segments<D>,
        blobs: D,
        host: H,
        options: ShardOptions,
    ) -> Result<(ShardEngine<D, H>, Vec<TornTail>), LogError> {
        let (checkpoint, mut table) = load_checkpoint(&segments, &host).await?;
        let Checkpoint { mark, index, .. } = checkpoint;
        let mut replay = Replay::start(segments, mark).await?;
        let mut replayed_bytes = 0;
        while let Some(batch) = replay.next().await? {
            replayed_bytes += u64::from(batch.end().offset - batch.at.offset);
            for Logged { location, change, .. } in batch.changes {
                index_change(&index, change.id, change.kind, location, &change.state);
                table.apply(change.id, change.kind, location, change.state, None);
            }
        }
        let (journal, torn) = replay.finish(options.segment_bytes).await?;
        if let Some(newest) = index.newest().max(table.live.keys().next_back().copied()) {
            host.recovered_up_to(newest);
        }
        let node = ShardEngine {
            last_tick: Cell::new(host.now()),
            options,
            host,
            journal,
            index,
            blobs,
            table: RefCell::new(table),
            gates: RefCell::new(Gates::new(options.shards)),
            pending: RefCell::default(),
            reservations: RefCell::default(),
            running: RefCell::default(),
            spare_credits: RefCell::default(),
            receiving: RefCell::default(),
            housekeeping: RefCell::default(),
        };
        node.pending.borrow_mut().bytes_since_checkpoint = replayed_bytes;
        // Seals the recovered log, so that its last batch can never again pass for a torn one.
        node.commit().await?;
        node.resume().await?;
        Ok((node, torn))
    }

    /// Tells the gates what there is, and queues again what was in mid-attempt.
    async fn resume(&self) -> Result<(), LogError> {
        let ids: Vec<MessageId> = self.table.borrow().live.keys().copied().collect();
        for id in ids {
            let mut outgoing = Vec::new();
            self.edit_live(id, |draft| {
                announce(id, None, &draft.state, &mut outgoing);
                outgoing.drain(..).for_each(|shard_message| self.emit(Output::Send(shard_message)));
                for index in 0..draft.state.deliveries.len() as u16 {
                    match draft.state.deliveries[usize::from(index)].is_in_mid_attempt() {
                        true => draft.interrupt(index),
                        false => draft.resume_reminders(index),
                    }
                }
            });
        }
        self.emit(Output::Send(ShardMessage::Recovered));
        if self.journal.gathered_bytes() > 0 {
            self.commit().await?;
        }
        Ok(())
    }
}

/// A checkpoint or index that is damaged is passed over: the log has all that they hold.
async fn load_checkpoint<D: Disk>(
    segments: &Segments<D>,
    host: &impl Host,
) -> Result<(Checkpoint<D>, MessageTable<Location>), LogError> {
    let mut checkpoint = Checkpoint::newest(segments).await?;
    let mut table = MessageTable::new(host.now());
    let window_start = host.now() - host.rules().repeat_window();
    let first = MessageId { stamp: window_start.0.saturating_mul(1000), hash: 0 };
    let keys = checkpoint.index.visit_stored(first, |entry| {
        if entry.holds_key {
            table.keys.insert(entry.id);
        }
    });
    match keys.await {
        Ok(()) => {}
        Err(LogError::Damaged { .. }) => {
            return Ok((Checkpoint::none(segments).await?, MessageTable::new(host.now())));
        }
        Err(error) => return Err(error),
    }
    for message in std::mem::take(&mut checkpoint.unfinished) {
        table.apply(message.id, ChangeKind::Copy, message.location, message.state, None);
    }
    Ok((checkpoint, table))
}
