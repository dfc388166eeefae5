//! The memory that one shard's AS2 requests may hold together.
//!
//! A request waits for room only before it reads its body, and only for a while, so waiting cannot
//! deadlock. When the budget is exceeded all the same, a request is shed with a 503. It comes from
//! the address that holds the most, so strangers displace mainly their own requests.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::rc::Rc;
use std::time::{Duration, Instant};

use consign_net::server::{BodyError, Lag};

const SHARD_BYTES_MAX: usize = 64 << 20;
/// A request that needs more leaves a quarter of the budget to those that need less.
const SMALL_BYTES_MAX: usize = 256 << 10;
/// Left for the requests that are let in to grow, and for those that come and wait.
const GROWTH_BYTES: usize = SHARD_BYTES_MAX / 8;
/// Well within the time-outs of senders.
const ROOM_WAIT: Duration = Duration::from_secs(20);
const ROOM_POLL: Duration = Duration::from_millis(50);

/// The task, the parsers and the receipt.
const REQUEST_BYTES: usize = 8 << 10;
/// So much of a body may have been read with its head.
const READ_AHEAD_BYTES_MAX: u64 = 24 << 10;
/// A head is held as it came, parsed twice, and masked.
const HEAD_COPIES: usize = 5;
/// Bytes on their way are in HTTP's buffer, two spools, and the buffers for signatures and evidence.
const STREAM_COPIES: u64 = 5;
/// What those hold together, however large the message is.
const STREAM_BYTES_MAX: u64 = 1536 << 10;

/// What the buffers hold once so many bytes have passed through them.
pub(super) fn buffers_for(bytes: u64) -> usize {
    bytes.saturating_mul(STREAM_COPIES).min(STREAM_BYTES_MAX) as usize
}

#[derive(Default)]
pub struct MemoryBudget {
    used: Cell<usize>,
    /// By request: what those still hold that have been shed. No newcomer is let in on that.
    leaving: RefCell<HashMap<u64, usize>>,
    leaving_bytes: Cell<usize>,
    holders: RefCell<HashMap<u64, Holder>>,
    next_number: Cell<u64>,
    /// All who wait share one review, as each would cost a pass over all holders.
    reviewed_at: Cell<Option<Instant>>,
    /// What each address held at that review, and the most that any did.
    reviewed: RefCell<(HashMap<IpAddr, usize>, usize)>,
}

struct Holder {
    network: IpAddr,
    bytes: usize,
    lag: Lag,
    /// False once it only waits for the log, when shedding it would free nothing.
    can_be_shed: bool,
}

/// One request's part of the budget.
pub(super) struct MemoryShare {
    budget: Rc<MemoryBudget>,
    number: u64,
    network: IpAddr,
    base_bytes: usize,
}

impl MemoryBudget {
    pub(super) fn enter(
        self: &Rc<Self>,
        peer: IpAddr,
        lag: &Lag,
        head: &[u8],
        length: Option<u64>,
    ) -> MemoryShare {
        let number = self.next_number.replace(self.next_number.get() + 1);
        let network = network_of(peer);
        let holder = Holder { network, bytes: 0, lag: lag.clone(), can_be_shed: true };
        self.holders.borrow_mut().insert(number, holder);
        let read_ahead = length.unwrap_or(u64::MAX).min(READ_AHEAD_BYTES_MAX) as usize;
        let base_bytes = REQUEST_BYTES + HEAD_COPIES * head.len() + read_ahead;
        MemoryShare { budget: Rc::clone(self), number, network, base_bytes }
    }

    fn remove(&self, number: u64) -> Option<Holder> {
        let holder = self.holders.borrow_mut().remove(&number)?;
        self.used.update(|used| used - holder.bytes);
        Some(holder)
    }

    fn shed(&self, number: u64) {
        if let Some(holder) = self.remove(number) {
            holder.lag.shed();
            self.leaving.borrow_mut().insert(number, holder.bytes);
            self.leaving_bytes.update(|bytes| bytes + holder.bytes);
        }
    }

    fn held_by_network(&self) -> HashMap<IpAddr, usize> {
        let mut held = HashMap::new();
        for holder in self.holders.borrow().values().filter(|holder| holder.can_be_shed) {
            *held.entry(holder.network).or_default() += holder.bytes;
        }
        held
    }

    /// Of the address that holds the most: the slowest request, or else the largest and newest.
    fn first_to_go(&self) -> Option<u64> {
        let (holders, held, now) = (self.holders.borrow(), self.held_by_network(), Instant::now());
        let rank = |(number, holder): &(&u64, &Holder)| {
            (held.get(&holder.network), holder.lag.behind(now), holder.bytes, **number)
        };
        let candidates = holders.iter().filter(|(_, holder)| holder.can_be_shed);
        candidates.max_by_key(rank).map(|(number, _)| *number)
    }

    /// Sheds slow requests, the slowest first, until half of the budget is free.
    fn review(&self) {
        let now = Instant::now();
        if self.reviewed_at.get().is_some_and(|at| now - at < ROOM_POLL) {
            return;
        }
        self.reviewed_at.set(Some(now));
        let behind = |(number, holder): (&u64, &Holder)| Some((holder.lag.behind(now)?, *number));
        let mut slow: Vec<_> = self.holders.borrow().iter().filter_map(behind).collect();
        slow.sort();
        while self.used.get() > SHARD_BYTES_MAX / 2
            && let Some((_, number)) = slow.pop()
        {
            self.shed(number);
        }
        let held = self.held_by_network();
        let most = held.values().copied().max().unwrap_or(0);
        self.reviewed.replace((held, most));
    }

    /// Whether another address holds over twice what this one would with `bytes` more.
    fn is_outweighed(&self, network: IpAddr, bytes: usize) -> bool {
        let (held, most) = &*self.reviewed.borrow();
        2 * (held.get(&network).unwrap_or(&0) + bytes) < *most
    }
}

impl MemoryShare {
    /// Before the body is read. A chunked body counts as small, and its share grows as it comes.
    pub async fn reserve(&self, length: Option<u64>) -> Result<(), BodyError> {
        let bytes = length.map_or(SMALL_BYTES_MAX, buffers_for);
        let is_small = bytes <= SMALL_BYTES_MAX;
        let used_max =
            if is_small { SHARD_BYTES_MAX - GROWTH_BYTES } else { SHARD_BYTES_MAX / 4 * 3 };
        let is_short =
            || self.budget.used.get() + self.budget.leaving_bytes.get() + bytes > used_max;
        self.grow_to(0)?;
        for _ in 0..ROOM_WAIT.as_millis() / ROOM_POLL.as_millis() {
            if is_short() {
                self.budget.review();
            }
            // Nobody waits behind a crowd from another address: that crowd gives way.
            if !is_short() || self.budget.is_outweighed(self.network, bytes) {
                break;
            }
            consign_reactor::sleep(ROOM_POLL).await;
            self.check()?;
        }
        self.grow_to(bytes)
    }

    /// `bytes` is all that the request holds besides its head. Fails if it has been shed.
    pub fn grow_to(&self, bytes: usize) -> Result<(), BodyError> {
        if let Some(holder) = self.budget.holders.borrow_mut().get_mut(&self.number) {
            let more = (self.base_bytes + bytes).saturating_sub(holder.bytes);
            holder.bytes += more;
            self.budget.used.update(|used| used + more);
        }
        while self.budget.used.get() > SHARD_BYTES_MAX
            && let Some(number) = self.budget.first_to_go()
        {
            self.budget.shed(number);
        }
        self.check()
    }

    /// Fails if the request has been shed.
    pub fn check(&self) -> Result<(), BodyError> {
        let is_held = self.budget.holders.borrow().contains_key(&self.number);
        if is_held { Ok(()) } else { Err(BodyError::Shed) }
    }

    /// From here on the request is not shed.
    pub fn keep(&self) {
        if let Some(holder) = self.budget.holders.borrow_mut().get_mut(&self.number) {
            holder.can_be_shed = false;
        }
    }
}

impl Drop for MemoryShare {
    fn drop(&mut self) {
        if self.budget.remove(self.number).is_none() {
            let left = self.budget.leaving.borrow_mut().remove(&self.number).unwrap_or(0);
            self.budget.leaving_bytes.update(|bytes| bytes - left);
        }
    }
}

/// One IPv6 customer has a whole /64.
fn network_of(peer: IpAddr) -> IpAddr {
    match peer.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_of_small_requests_waits_for_room_and_none_is_shed() {
        const BODY_BYTES: u64 = 6000;
        let crowd = async {
            let budget = Rc::new(MemoryBudget::default());
            let request = |_| {
                let share = budget.enter(
                    [192, 0, 2, 1].into(),
                    &Lag::default(),
                    &[0; 600],
                    Some(BODY_BYTES),
                );
                consign_reactor::spawn(async move {
                    consign_reactor::pause().await;
                    share.reserve(Some(BODY_BYTES)).await?;
                    consign_reactor::sleep(ROOM_POLL).await;
                    share.grow_to(buffers_for(2 * BODY_BYTES))
                })
            };
            for task in (0..1500).map(request).collect::<Vec<_>>() {
                task.await.unwrap();
            }
        };
        consign_reactor::run(consign_reactor::Backend::Epoll, crowd).unwrap();
    }

    #[test]
    fn the_address_that_holds_the_most_gives_way_with_its_newest_request() {
        let budget = Rc::new(MemoryBudget::default());
        let enter = |host: u8| budget.enter([192, 0, 2, host].into(), &Lag::default(), b"", None);
        let crowd: Vec<_> = (0..100).map(|_| enter(1)).collect();
        let taken = crowd.iter().filter(|share| share.grow_to(1 << 20).is_ok()).count();
        assert_eq!(taken, 62);

        let partner = enter(2);
        assert!(partner.grow_to(4 << 20).is_ok());
        let left: Vec<_> = crowd.iter().map(|share| share.check().is_ok()).collect();
        assert_eq!(left, (0..100).map(|number| number < 58).collect::<Vec<_>>());
        drop((crowd, partner));
        assert_eq!((budget.used.get(), budget.leaving_bytes.get()), (0, 0));
    }
}
