//! One thread's use of a queue. A call gets a number at once, and a reply from some later [`Handle::poll`].

use std::collections::VecDeque;

use bytes::Bytes;

use super::lease::Lease;
use super::log::{Log, Wait};
use super::state::{Op, Outcome, Part, Side, Ticket, Want};
use super::store::Piece;
use super::{Memory, Policy, Portion};
use crate::error;
use crate::error::Error;

/// Attempts at the lock before waiting for a wake-up. Together they take a few microseconds.
const LOCK_TRIES: u32 = if cfg!(test) { 1 } else { 200 };

pub enum Call {
    /// The parts lie end to end in the payload.
    Enqueue {
        parts: Vec<Part>,
        payload: Vec<u8>,
    },
    Dequeue(Want),
    Close,
    /// Closes at once and cancels waiting enqueues. With a failure, consumers get that in place of the end.
    Abandon {
        failure: Option<String>,
    },
    /// Ends the call with this number, unless it is already through.
    Abort(u32),
    Status,
    /// Every thread on this side has died, or (`None`) a new thread has come.
    Lose(Option<Side>),
    /// Ends the calls of a party that has gone, this one included.
    Evict {
        party: u32,
    },
}

#[derive(Debug)]
pub enum Reply {
    Done,
    Rows(Vec<Portion>),
    Status {
        size: u32,
        closed: bool,
    },
    /// The call failed, after this many of its rows went in.
    Refused {
        error: Error,
        enqueued: u32,
    },
    Aborted {
        enqueued: u32,
    },
    /// What a producer gave to [`Call::Abandon`].
    Failed(String),
}

pub struct Handle<M> {
    log: Log<M>,
    /// For each side.
    leases: [Lease; 2],
    calls: u32,
    /// Calls that have not had the lock yet.
    backlog: VecDeque<(u32, Call)>,
    /// Calls that are in the queue's lines.
    waiting: usize,
    replies: VecDeque<(u32, Reply)>,
    /// The run read last, if it has rows that were not asked for yet.
    recent: Option<(u64, Bytes)>,
    /// The log could not be written, so the others never learned of some replies' calls.
    broken: bool,
}

fn exhausted() -> Reply {
    let error = error!(ResourceExhausted, "the queue's storage is full; it holds at least 384 MiB, memory permitting");
    Reply::Refused { error, enqueued: 0 }
}

impl<M: Memory> Handle<M> {
    pub fn join(memory: M, policy: Policy) -> Self {
        let (leases, backlog, replies) = Default::default();
        Self {
            log: Log::join(memory, policy),
            leases,
            calls: 0,
            backlog,
            waiting: 0,
            replies,
            recent: None,
            broken: false,
        }
    }

    pub fn party(&self) -> u32 {
        self.log.party
    }

    pub fn policy(&self) -> &Policy {
        &self.log.policy
    }

    pub fn memory(&mut self) -> &mut M {
        &mut self.log.memory
    }

    /// Returns the call's number, which is never 0.
    pub fn submit(&mut self, call: Call) -> u32 {
        if let Call::Evict { party } = call {
            self.log.recover_from(party);
        }
        self.calls = self.calls % (1 << 30) + 1;
        self.backlog.push_back((self.calls, call));
        self.calls
    }

    /// Enqueues a parcel of one row at once, if a lease allows. If not, submit the call, which may bring one.
    #[inline]
    pub fn try_enqueue(&mut self, row: &[u8]) -> bool {
        self.is_idle() && self.leases[Side::Producers as usize].enqueue(&mut self.log.memory, row)
    }

    /// Likewise for dequeuing one row.
    #[inline]
    pub fn try_dequeue(&mut self) -> Option<&[u8]> {
        self.is_idle().then(|| self.leases[Side::Consumers as usize].dequeue(&self.log.memory))?
    }

    fn is_idle(&self) -> bool {
        self.waiting == 0 && self.backlog.is_empty() && !self.broken
    }

    pub fn next_reply(&mut self) -> Option<(u32, Reply)> {
        self.replies.pop_front()
    }

    /// Makes all the progress that it can without waiting. Says how to wait if some call has no reply yet.
    /// After an error the handle is of no more use, and its party should be evicted.
    pub fn poll(&mut self) -> Result<Option<Wait>, Error> {
        if !self.broken && (self.waiting > 0 || !self.backlog.is_empty()) {
            if let Err(wait) = self.log.lock(LOCK_TRIES) {
                return Ok(Some(wait));
            }
            while let Some((number, call)) = self.backlog.pop_front() {
                self.log.settle(Side::Producers, !matches!(call, Call::Dequeue(_)));
                self.log.settle(Side::Consumers, !matches!(call, Call::Enqueue { .. }));
                self.start(number, call);
                if self.log.state.has_waiters() {
                    [Side::Producers, Side::Consumers].into_iter().for_each(|side| self.log.settle(side, true));
                }
            }
            self.collect();
            for side in [Side::Producers, Side::Consumers] {
                self.broken |= self.leases[side as usize].renew(&mut self.log, side).is_err();
            }
            let wait = (self.waiting > 0).then(|| self.log.wait());
            self.broken |= self.log.unlock().is_err();
            if !self.broken {
                return Ok(wait);
            }
            self.replies.clear();
        }
        if self.broken { Err(error!(ResourceExhausted, "there is no memory left for the queue")) } else { Ok(None) }
    }

    fn start(&mut self, number: u32, call: Call) {
        let ticket = Ticket { party: self.log.party, number };
        let (op, payload) = match call {
            // TensorFlow answers calls for no rows at once, whoever is waiting and even after `close`.
            Call::Enqueue { parts, .. } if parts.is_empty() => return self.replies.push_back((number, Reply::Done)),
            Call::Dequeue(Want::Exactly(0) | Want::UpTo(0)) => {
                return self.replies.push_back((number, Reply::Rows(Vec::new())));
            }
            Call::Status => {
                let status = Reply::Status { size: self.log.state.size(), closed: self.log.state.closed };
                return self.replies.push_back((number, status));
            }
            Call::Enqueue { parts, payload } => {
                self.broken |= self.log.commit().is_err();
                if self.broken || self.log.make_room(parts.iter().map(|part| part.len)).is_err() {
                    return self.replies.push_back((number, exhausted()));
                }
                (Op::Enqueue(ticket, parts), payload)
            }
            Call::Dequeue(want) => (Op::Dequeue(ticket, want), Vec::new()),
            Call::Lose(side) => (Op::Lose(side), Vec::new()),
            Call::Close => (Op::Close(ticket), Vec::new()),
            Call::Abandon { failure } => (Op::Abandon { failure }, Vec::new()),
            Call::Abort(number) => (Op::Abort(Ticket { number, ..ticket }), Vec::new()),
            Call::Evict { party } => (Op::Evict { party }, Vec::new()),
        };
        self.log.append(&op, &payload);
        match op {
            Op::Enqueue(..) | Op::Dequeue(..) | Op::Close(_) => return self.waiting += 1,
            Op::Evict { party } if party == ticket.party => self.waiting = 0,
            _ => {}
        }
        self.replies.push_back((number, Reply::Done));
    }

    /// Turns this party's outcomes into replies, copying their rows out of the storage.
    fn collect(&mut self) {
        let (party, waiting) = (self.log.party, self.waiting);
        let outcomes = std::mem::take(&mut self.log.state.outcomes);
        for (ticket, outcome) in outcomes.iter().filter(|(ticket, _)| ticket.party == party) {
            let reply = match (outcome, &self.log.state.failure) {
                (Outcome::Done, _) => Reply::Done,
                (Outcome::Rows(pieces), _) if pieces.len() > 1 && pieces.iter().all(Piece::is_single) => {
                    Reply::Rows(self.read_singles(pieces))
                }
                (Outcome::Rows(pieces), _) => {
                    let mut portions = Vec::with_capacity(pieces.len());
                    pieces.iter().for_each(|piece| self.read(piece, &mut portions));
                    Reply::Rows(portions)
                }
                (&Outcome::Aborted { enqueued }, _) => Reply::Aborted { enqueued },
                (&Outcome::Cancelled { enqueued }, _) => {
                    Reply::Refused { error: error!(Cancelled, "the queue is closed"), enqueued }
                }
                (&Outcome::Stranded { enqueued }, _) => Reply::Refused {
                    error: error!(Unavailable, "every thread at the other end of the queue has died"),
                    enqueued,
                },
                (Outcome::Ended { .. }, Some(failure)) => Reply::Failed(failure.clone()),
                (Outcome::Ended { left }, None) => Reply::Refused {
                    error: error!(OutOfRange, "the queue is closed and has {left} elements left"),
                    enqueued: 0,
                },
            };
            self.replies.push_back((ticket.number, reply));
            self.waiting -= 1;
        }
        self.log.state.outcomes = outcomes;
        if self.waiting < waiting {
            self.log.append(&Op::Collect { party }, &[]);
        }
    }

    fn copy(&mut self, at: u32, len: u32) -> Bytes {
        let mut bytes = Vec::with_capacity(len as usize);
        self.log.memory.read(at, len, &mut bytes);
        bytes.into()
    }

    fn read_singles(&mut self, pieces: &[Piece]) -> Vec<Portion> {
        let mut bytes = Vec::new();
        self.log.memory.gather(&pieces.iter().map(|piece| piece.block).collect::<Vec<_>>(), &mut bytes);
        let mut bytes = Bytes::from(bytes);
        let portion =
            |&Piece { run, block, .. }| Portion { run, parcel: bytes.split_to(block.len as usize), rows: 0..1 };
        pieces.iter().map(portion).collect()
    }

    fn read(&mut self, &Piece { block, run, run_rows, first, rows, is_series, .. }: &Piece, out: &mut Vec<Portion>) {
        if is_series {
            let row_bytes = block.len / run_rows;
            let mut parcels = self.copy(block.at + first * row_bytes, rows * row_bytes);
            return out.extend((0..rows).map(|_| Portion {
                run,
                parcel: parcels.split_to(row_bytes as usize),
                rows: 0..1,
            }));
        }
        let parcel = match self.recent.take() {
            Some((recent, parcel)) if recent == run => parcel,
            _ => self.copy(block.at, block.len),
        };
        self.recent = (first + rows < run_rows).then(|| (run, parcel.clone()));
        out.push(Portion { run, parcel, rows: first as usize..(first + rows) as usize });
    }
}
