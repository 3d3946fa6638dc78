//! The rows that a queue holds and nobody has claimed, as an index over runs.

use std::collections::VecDeque;

use borsh::{BorshDeserialize, BorshSerialize};

use super::Order;
use super::arena::Block;
use crate::random::Key;

/// Neighbouring rows of one run: the parcel that one enqueue stored.
#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Piece {
    pub block: Block,
    /// Numbers the runs in order of arrival.
    pub run: u64,
    pub run_rows: u32,
    pub first: u32,
    pub rows: u32,
    pub priority: i64,
    /// The run is a parcel for each row, all of one length, as a lease writes them.
    pub is_series: bool,
}

impl Piece {
    /// Removes and returns the first `rows` rows.
    pub fn split_to(&mut self, rows: u32) -> Self {
        let head = Self { rows, ..*self };
        (self.first, self.rows) = (self.first + rows, self.rows - rows);
        head
    }

    /// Whether its block is a short parcel of just this row, which can be copied along with others.
    pub fn is_single(&self) -> bool {
        self.run_rows == 1 && self.block.len <= 512 && self.block.len.is_multiple_of(8)
    }

    fn bytes(&self) -> u64 {
        match self.run_rows {
            1 => self.block.len.into(),
            rows => u64::from(self.block.len / rows) * u64::from(self.rows),
        }
    }

    #[inline(always)]
    fn precedes(&self, other: &Self) -> bool {
        (self.priority < other.priority) | ((self.priority == other.priority) & (self.run < other.run))
    }
}

/// In a random or priority queue every piece is one row.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Store {
    /// In a priority queue, a binary heap with the lowest rank first. The standard one cannot be restored in place.
    pieces: VecDeque<Piece>,
    pub rows: u32,
    pub bytes: u64,
    draws: u64,
}

impl Store {
    /// In a FIFO queue, the next to leave first.
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter()
    }

    pub fn put(&mut self, order: &Order, piece: Piece) {
        self.count_in(&piece);
        match self.pieces.back_mut() {
            Some(last) if last.run == piece.run && last.first + last.rows == piece.first => last.rows += piece.rows,
            _ => self.pieces.push_back(piece),
        }
        if let Order::Priority { .. } = order {
            let heap = self.pieces.make_contiguous();
            sift_up(heap, heap.len() - 1, heap[heap.len() - 1]);
        }
    }

    /// Undoes the taking of `pieces`.
    pub fn put_back(&mut self, order: &Order, pieces: &[Piece]) {
        for &piece in pieces.iter().rev() {
            if let Order::Fifo = order {
                self.count_in(&piece);
                self.pieces.push_front(piece);
            } else {
                self.put(order, piece);
            }
        }
    }

    fn count_in(&mut self, piece: &Piece) {
        self.rows += piece.rows;
        self.bytes += piece.bytes();
    }

    /// The last piece takes its place. `swap_remove_back` would swap them a few bytes at a time.
    fn remove(&mut self, index: usize) -> Option<Piece> {
        let last = self.pieces.pop_back()?;
        Some(self.pieces.get_mut(index).map_or(last, |piece| std::mem::replace(piece, last)))
    }

    /// The next rows, at most `rows` of them. The store must not be empty.
    pub fn take(&mut self, order: &Order, rows: u32) -> Piece {
        let piece = match order {
            Order::Fifo if self.pieces[0].rows > rows => Some(self.pieces[0].split_to(rows)),
            Order::Fifo => self.pieces.pop_front(),
            Order::Random { seed, .. } => {
                self.draws += 1;
                self.remove(Key::new(*seed).below(self.draws, self.rows) as usize)
            }
            Order::Priority { .. } => {
                let lowest = self.remove(0);
                sift_down(self.pieces.make_contiguous());
                lowest
            }
        };
        let piece = piece.expect("the store is not empty");
        self.rows -= piece.rows;
        self.bytes -= piece.bytes();
        piece
    }
}

/// Puts `piece` in the hole `at`, or above it.
fn sift_up(heap: &mut [Piece], mut at: usize, piece: Piece) {
    while at > 0 && piece.precedes(&heap[(at - 1) / 2]) {
        (heap[at], at) = (heap[(at - 1) / 2], (at - 1) / 2);
    }
    heap[at] = piece;
}

/// The top came from the bottom and most likely belongs there, so its hole goes all the way down first.
fn sift_down(heap: &mut [Piece]) {
    let (Some(&top), mut at) = (heap.first(), 0) else { return };
    while 2 * at + 1 < heap.len() {
        let (left, right) = (2 * at + 1, (2 * at + 2).min(heap.len() - 1));
        let child = left + usize::from(heap[right].precedes(&heap[left]));
        (heap[at], at) = (heap[child], child);
    }
    sift_up(heap, at, top);
}
