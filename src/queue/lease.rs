//! Leases let one producer and one consumer of a FIFO queue pass small rows with one atomic operation each.
//!
//! The producer's lease is room for some rows, in a block of its own. The consumer's is a copy of the rows in
//! front. Each use counts up a shared word, and that is the moment at which the call takes effect. Whoever
//! takes the lock first logs the uses so far, and ends a lease that is in its way by setting the word's top
//! bit. Leases exist only while nobody waits, so a use never has anyone to wake.

use std::collections::VecDeque;
use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};

use super::log::{Exhausted, LEASES, Log};
use super::state::{Op, Side, State};
use super::store::Piece;
use super::{Memory, Order, Policy};

const ENDED: u32 = 1 << 31;
const LARGEST_ROW_BYTES: usize = 2 << 10;
const LEASE_BYTES: usize = if cfg!(test) { 40 } else { 32 << 10 };

/// The leases in force, as part of the [`State`].
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Leases {
    /// For each side: its word, as far as its uses have been logged.
    marks: [Option<u32>; 2],
    /// The unused rows of each producer's last block, the one in force last. A producer may still write to its
    /// block after the lease has ended, so the block stays its own until it next takes a lease, or leaves.
    blocks: Vec<(u32, Piece)>,
}

impl State {
    pub(super) fn grant(&mut self, side: Side, mark: u32, party: u32, rows: u32, row_bytes: u32) {
        self.leases.marks[side as usize] = Some(mark);
        if side == Side::Producers {
            self.release_block(party);
            // One row more than can be used, so that the run outlives the others.
            let piece = Piece { is_series: true, ..self.new_run((rows + 1) * row_bytes, rows + 1, 0) };
            self.leases.blocks.push((party, piece));
        }
    }

    pub(super) fn release_block(&mut self, party: u32) {
        if let Some(index) = self.leases.blocks.iter().position(|(holder, _)| *holder == party) {
            let (_, unused) = self.leases.blocks.remove(index);
            self.discard(&[unused]);
        }
    }

    pub(super) fn settle(&mut self, policy: &Policy, side: Side, word: u32) {
        let mark = &mut self.leases.marks[side as usize];
        let mut uses = word.wrapping_sub(mark.unwrap_or(word)) & !ENDED;
        *mark = (word & ENDED == 0).then_some(word);
        while uses > 0 {
            uses -= match (side, self.leases.blocks.last_mut()) {
                (Side::Producers, Some((_, block))) => {
                    self.store.put(&policy.order, block.split_to(uses));
                    uses
                }
                _ => {
                    let piece = self.store.take(&policy.order, uses);
                    self.discard(&[piece]);
                    piece.rows
                }
            };
        }
    }
}

impl<M: Memory> Log<M> {
    /// Under the lock: logs the uses of a side's lease, and perhaps ends it.
    pub(super) fn settle(&mut self, side: Side, ends: bool) {
        let Some(mark) = self.state.leases.marks[side as usize] else { return };
        let mut word = self.memory.load(LEASES[side as usize]);
        if ends && word & ENDED == 0 {
            word = self.memory.add(LEASES[side as usize], ENDED) | ENDED;
        }
        if word != mark {
            self.append(&Op::Settle(side, word), &[]);
        }
    }
}

/// One thread's lease on one side.
#[derive(Default)]
pub struct Lease {
    /// What the shared word holds while the lease lasts.
    word: u32,
    /// Where each remaining row lies: for a producer in the storage, for a consumer in `copy`.
    rows: VecDeque<Range<u32>>,
    copy: Vec<u8>,
    /// The size of the row that last found no lease to use, which asks for one.
    wanted_for: Option<usize>,
    uses: u32,
    /// Among several producers or consumers, leases only get in each other's way. So after one that was not
    /// used, this many chances to take another are passed up.
    backoff: u32,
    passed_up: u32,
}

impl Lease {
    /// Counts one use, unless the lease has ended.
    #[inline]
    fn advance(&mut self, memory: &impl Memory, side: Side) -> bool {
        let next = self.word.wrapping_add(1) & !ENDED;
        if memory.compare_exchange(LEASES[side as usize], self.word, next) != self.word {
            self.rows.clear();
            return false;
        }
        (self.word, self.uses) = (next, self.uses + 1);
        true
    }

    #[inline]
    pub fn enqueue(&mut self, memory: &mut impl Memory, row: &[u8]) -> bool {
        let done = self.rows.pop_front_if(|place| place.len() == row.len()).is_some_and(|place| {
            memory.write(place.start, row);
            self.advance(memory, Side::Producers)
        });
        self.wanted_for = (!done && row.len() <= LARGEST_ROW_BYTES).then_some(row.len());
        done
    }

    #[inline]
    pub fn dequeue(&mut self, memory: &impl Memory) -> Option<&[u8]> {
        let place = self.rows.pop_front().filter(|_| self.advance(memory, Side::Consumers));
        self.wanted_for = place.is_none().then_some(0);
        place.map(|place| &self.copy[place.start as usize..place.end as usize])
    }

    /// Under the lock: takes a new lease if one was asked for and would do.
    pub fn renew<M: Memory>(&mut self, log: &mut Log<M>, side: Side) -> Result<(), Exhausted> {
        let Some(row_bytes) = self.wanted_for.take() else { return Ok(()) };
        if log.policy.order != Order::Fifo || !log.state.is_calm() || log.state.leases.marks[side as usize].is_some() {
            return Ok(());
        }
        if self.uses < 2 && self.passed_up < self.backoff {
            self.passed_up += 1;
            return Ok(());
        }
        self.backoff = if self.uses < 2 && !cfg!(test) { (2 * self.backoff + 1).min(64) } else { 0 };
        (self.uses, self.passed_up) = (0, 0);
        self.rows.clear();
        // The word may be reused only once the end of its last lease is committed.
        log.commit()?;
        let rows = match side {
            Side::Producers => {
                let room = log.policy.capacity.unwrap_or(u32::MAX).saturating_sub(log.state.size());
                room.min((LEASE_BYTES / row_bytes - 1) as u32)
            }
            Side::Consumers => self.copy_front(log),
        };
        if rows == 0 || log.make_room([(rows + 1) * row_bytes as u32].into_iter()).is_err() {
            self.rows.clear();
            return Ok(());
        }
        // The word never repeats a value that an earlier holder expects.
        self.word = log.memory.load(LEASES[side as usize]).wrapping_add(1) & !ENDED;
        log.memory.store(LEASES[side as usize], self.word);
        log.append(&Op::Grant { side, mark: self.word, party: log.party, rows, row_bytes: row_bytes as u32 }, &[]);
        if let (Side::Producers, Some((_, piece))) = (side, log.state.leases.blocks.last()) {
            self.rows.extend(
                (0..rows).map(|row| piece.block.at + row * row_bytes as u32).map(|at| at..at + row_bytes as u32),
            );
        }
        Ok(())
    }

    /// Copies the small rows at the front that are each a parcel. Returns their count.
    fn copy_front<M: Memory>(&mut self, log: &mut Log<M>) -> u32 {
        self.copy.clear();
        for piece in log.state.store.pieces() {
            let row_bytes = piece.block.len / piece.run_rows;
            let rows = piece.rows.min((LEASE_BYTES - self.copy.len()) as u32 / row_bytes.max(1));
            if !(piece.is_series || piece.run_rows == 1) || row_bytes as usize > LARGEST_ROW_BYTES {
                break;
            }
            let start = self.copy.len() as u32;
            log.memory.read(piece.block.at + piece.first * row_bytes, rows * row_bytes, &mut self.copy);
            self.rows.extend((0..rows).map(|row| start + row * row_bytes..start + (row + 1) * row_bytes));
            if rows < piece.rows {
                break;
            }
        }
        self.rows.len() as u32
    }
}
