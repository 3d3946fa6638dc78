//! A queue's semantics, which are TensorFlow's, as a state machine that sees no bytes, threads or clocks.
//!
//! Enqueues and `close` wait in one line and dequeues in another, each in order of arrival. The dequeue at
//! the head of its line claims rows as they come, which makes room, so it may ask for more than the capacity.

use std::collections::VecDeque;

use borsh::{BorshDeserialize, BorshSerialize};

use super::arena::{Arena, Block};
use super::lease::Leases;
use super::store::{Piece, Store};
use super::{Order, Policy};

/// Names a call: the handle that made it, and that handle's count of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Ticket {
    pub party: u32,
    pub number: u32,
}

/// A run to be stored.
#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Part {
    pub len: u32,
    pub rows: u32,
    pub priority: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Want {
    Exactly(u32),
    /// Fewer only once the queue is closed.
    UpTo(u32),
    /// Whatever is there of the next run.
    Run,
    /// Whatever is there, up to about a block.
    Some,
}

const SOME_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Side {
    Producers,
    Consumers,
}

#[derive(Debug, BorshSerialize, BorshDeserialize)]
pub enum Op {
    Enqueue(Ticket, Vec<Part>),
    Dequeue(Ticket, Want),
    Close(Ticket),
    /// Closes at once and cancels waiting enqueues. With a failure, consumers get that in place of the end.
    Abandon {
        failure: Option<String>,
    },
    /// Ends a call that is still waiting.
    Abort(Ticket),
    /// Every thread on this side has died, or (`None`) a new thread has come. While a side is lost, a call on the
    /// other fails if it would have to wait. A call from the lost side proves otherwise.
    Lose(Option<Side>),
    /// Starts a lease, whose word holds `mark`.
    Grant {
        side: Side,
        mark: u32,
        party: u32,
        rows: u32,
        row_bytes: u32,
    },
    /// Takes in the uses of a lease, whose word now holds this.
    Settle(Side, u32),
    /// The party has read its outcomes and their rows.
    Collect {
        party: u32,
    },
    /// The party is gone. Its calls end, and rows that it never read go back.
    Evict {
        party: u32,
    },
}

#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Outcome {
    Done,
    Rows(Vec<Piece>),
    /// The queue was closed before the call was through; this many of its rows went in.
    Cancelled {
        enqueued: u32,
    },
    Aborted {
        enqueued: u32,
    },
    /// It would wait for threads that have died.
    Stranded {
        enqueued: u32,
    },
    /// The queue is closed, with only this many rows left.
    Ended {
        left: u32,
    },
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Producer {
    ticket: Ticket,
    /// Rows stored but not yet admitted. A `close` has none.
    waiting: VecDeque<Piece>,
    enqueued: u32,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Consumer {
    ticket: Ticket,
    want: Want,
    claimed: Vec<Piece>,
    rows: u32,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct State {
    pub arena: Arena,
    pub(super) store: Store,
    pub(super) leases: Leases,
    producers: VecDeque<Producer>,
    consumers: VecDeque<Consumer>,
    /// Outcomes that their parties have yet to collect. Rows in them are still in storage.
    pub outcomes: Vec<(Ticket, Outcome)>,
    /// Runs of which only some rows have left for good, with the count of the others.
    dwindling: Vec<(u64, u32)>,
    runs: u64,
    lost: Option<Side>,
    pub closed: bool,
    pub failure: Option<String>,
}

impl State {
    /// Storage below `start` is not this state's to use.
    pub fn new(start: u32) -> Self {
        let (store, producers, consumers, outcomes, dwindling) = Default::default();
        Self {
            arena: Arena::new(start),
            store,
            leases: Leases::default(),
            producers,
            consumers,
            outcomes,
            dwindling,
            runs: 0,
            lost: None,
            closed: false,
            failure: None,
        }
    }

    pub fn size(&self) -> u32 {
        self.store.rows
    }

    pub fn has_waiters(&self) -> bool {
        !self.producers.is_empty() || !self.consumers.is_empty()
    }

    /// Whether an enqueue or dequeue that finds room or rows would have no other effect.
    pub(super) fn is_calm(&self) -> bool {
        !self.has_waiters() && !self.closed && self.lost.is_none()
    }

    pub(super) fn new_run(&mut self, len: u32, rows: u32, priority: i64) -> Piece {
        self.runs += 1;
        Piece {
            block: self.arena.allocate(len),
            run: self.runs,
            run_rows: rows,
            first: 0,
            rows,
            priority,
            is_series: false,
        }
    }

    /// `place` is told where each part of an enqueue must be written.
    pub fn apply(&mut self, policy: &Policy, op: &Op, mut place: impl FnMut(Block)) {
        match *op {
            Op::Enqueue(ticket, ref parts) => {
                self.lost.take_if(|side| *side == Side::Producers);
                let store = |&Part { len, rows, priority }| {
                    let piece = self.new_run(len, rows, priority);
                    place(piece.block);
                    piece
                };
                let waiting = parts.iter().map(store).collect();
                self.producers.push_back(Producer { ticket, waiting, enqueued: 0 });
            }
            Op::Close(ticket) => self.producers.push_back(Producer { ticket, waiting: VecDeque::new(), enqueued: 0 }),
            Op::Grant { side, mark, party, rows, row_bytes } => self.grant(side, mark, party, rows, row_bytes),
            Op::Settle(side, word) => self.settle(policy, side, word),
            Op::Lose(side) => self.lost = side,
            Op::Dequeue(ticket, want) => {
                self.lost.take_if(|side| *side == Side::Consumers);
                self.consumers.push_back(Consumer { ticket, want, claimed: Vec::new(), rows: 0 })
            }
            Op::Abandon { ref failure } => {
                self.closed = true;
                self.failure = self.failure.take().or_else(|| failure.clone());
            }
            Op::Abort(ticket) => self.withdraw(policy, |waiting| waiting == ticket),
            Op::Collect { party } => return self.collect(party, |state, pieces| state.discard(pieces)),
            Op::Evict { party } => {
                self.withdraw(policy, |waiting| waiting.party == party);
                self.unclaim(policy);
                self.release_block(party);
                self.outcomes.reverse();
                self.collect(party, |state, pieces| state.store.put_back(&policy.order, pieces));
                self.outcomes.reverse();
            }
        }
        // As in TensorFlow, each side does all that it can in turn: a dequeue chooses among all the rows that fit.
        loop {
            while self.serve_producer(policy) {}
            if !self.serve_consumer(policy) {
                break;
            }
            while self.serve_consumer(policy) {}
        }
        if self.lost.is_some() {
            self.strand(policy);
        }
    }

    #[inline(never)]
    fn strand(&mut self, policy: &Policy) {
        while self.lost == Some(Side::Producers) && !self.consumers.is_empty() {
            self.end_consumer(policy, 0, Outcome::Stranded { enqueued: 0 });
            while self.serve_consumer(policy) {}
        }
        while let (Some(Side::Consumers), Some(producer)) = (self.lost, self.producers.front()) {
            self.end_producer(0, Outcome::Stranded { enqueued: producer.enqueued });
            while self.serve_producer(policy) {}
        }
    }

    /// Makes one step of progress for the first producer, if it can.
    fn serve_producer(&mut self, policy: &Policy) -> bool {
        let Some(producer) = self.producers.front_mut() else { return false };
        let outcome = match producer.waiting.front_mut() {
            _ if self.closed => Outcome::Cancelled { enqueued: producer.enqueued },
            None => {
                self.closed = true;
                Outcome::Done
            }
            Some(piece) => {
                let capacity = policy.capacity.filter(|_| self.store.bytes >= policy.slack_bytes.into());
                let rows = piece.rows.min(capacity.unwrap_or(u32::MAX).saturating_sub(self.store.rows));
                if rows == 0 || policy.limit_bytes.is_some_and(|limit| self.store.bytes >= limit.into()) {
                    return false;
                }
                self.store.put(&policy.order, piece.split_to(rows));
                producer.enqueued += rows;
                producer.waiting.pop_front_if(|piece| piece.rows == 0);
                if !producer.waiting.is_empty() {
                    return true;
                }
                Outcome::Done
            }
        };
        self.end_producer(0, outcome);
        true
    }

    fn end_producer(&mut self, index: usize, outcome: Outcome) {
        let mut producer = self.producers.remove(index).expect("the producer is waiting");
        self.discard(producer.waiting.make_contiguous());
        self.outcomes.push((producer.ticket, outcome));
    }

    /// Makes one step of progress for the first consumer, if it can.
    fn serve_consumer(&mut self, policy: &Policy) -> bool {
        let Some(consumer) = self.consumers.front_mut() else { return false };
        let left = self.store.rows + consumer.rows;
        let (least, most) = match consumer.want {
            Want::UpTo(rows) if self.closed => (rows.min(left).max(1), rows),
            Want::Exactly(rows) | Want::UpTo(rows) => (rows, rows),
            Want::Run | Want::Some => (1, u32::MAX),
        };
        if self.closed && left < least {
            self.end_consumer(policy, 0, Outcome::Ended { left });
            return true;
        }
        let is_free = |size: u32| match policy.order {
            Order::Random { min_after_dequeue, .. } if !self.closed => size > min_after_dequeue,
            // Claiming early would pass over a more urgent row that is yet to come.
            Order::Priority { .. } => {
                size > 0 && (left >= least || policy.capacity.is_some_and(|capacity| size >= capacity))
            }
            _ => size > 0,
        };
        if consumer.rows < least && !is_free(self.store.rows) {
            return false;
        }
        let bytes = self.store.bytes;
        while is_free(self.store.rows) && consumer.rows < most {
            let piece = self.store.take(&policy.order, most - consumer.rows);
            consumer.rows += piece.rows;
            match consumer.claimed.last_mut() {
                Some(last) if last.run == piece.run && last.first + last.rows == piece.first => last.rows += piece.rows,
                _ => consumer.claimed.push(piece),
            }
            let wants_more =
                consumer.rows < least || (consumer.want == Want::Some && bytes - self.store.bytes < SOME_BYTES);
            if !wants_more {
                break;
            }
        }
        if consumer.rows >= least {
            let rows = Outcome::Rows(std::mem::take(&mut consumer.claimed));
            self.end_consumer(policy, 0, rows);
        }
        true
    }

    fn end_consumer(&mut self, policy: &Policy, index: usize, outcome: Outcome) {
        let consumer = self.consumers.remove(index).expect("the consumer is waiting");
        self.store.put_back(&policy.order, &consumer.claimed);
        self.outcomes.push((consumer.ticket, outcome));
    }

    /// Takes back what the first consumer has claimed, so that older rows can go in front.
    fn unclaim(&mut self, policy: &Policy) {
        if let Some(consumer) = self.consumers.front_mut() {
            self.store.put_back(&policy.order, &std::mem::take(&mut consumer.claimed));
            consumer.rows = 0;
        }
    }

    fn withdraw(&mut self, policy: &Policy, matches: impl Fn(Ticket) -> bool) {
        for index in (0..self.producers.len()).rev() {
            if matches(self.producers[index].ticket) {
                self.end_producer(index, Outcome::Aborted { enqueued: self.producers[index].enqueued });
            }
        }
        for index in (0..self.consumers.len()).rev() {
            if matches(self.consumers[index].ticket) {
                self.end_consumer(policy, index, Outcome::Aborted { enqueued: 0 });
            }
        }
    }

    /// Removes a party's outcomes, and passes their rows to `dispose`.
    fn collect(&mut self, party: u32, dispose: impl Fn(&mut Self, &[Piece])) {
        let mut outcomes = std::mem::take(&mut self.outcomes);
        outcomes.retain(|(ticket, outcome)| {
            if let (true, Outcome::Rows(pieces)) = (ticket.party == party, outcome) {
                dispose(self, pieces);
            }
            ticket.party != party
        });
        self.outcomes = outcomes;
    }

    /// Notes that rows have left for good, and frees each run that has none left.
    pub(super) fn discard(&mut self, pieces: &[Piece]) {
        for piece in pieces {
            let index = self.dwindling.iter().position(|&(run, _)| run == piece.run);
            match index.map_or(piece.run_rows, |index| self.dwindling.swap_remove(index).1) - piece.rows {
                0 => self.arena.release(piece.block),
                left => self.dwindling.push((piece.run, left)),
            }
        }
    }
}
