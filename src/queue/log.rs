//! Keeps each thread's copy of a queue's [`State`] in step, through a log of operations in shared memory.
//!
//! A thread takes the lock, replays what others have appended, and appends its own operations. Nothing that
//! it writes counts until one atomic store moves `HEAD`, and it writes only to storage that is free in the
//! committed state. So a thread may die at any instruction: the others need only clear the lock.
//!
//! | Word | Content |
//! | --- | --- |
//! | `LOCK` | 0, or the holder's party number; the top bit asks for a wake-up on release |
//! | `HEAD` | where the committed log ends; the top bit says which of two descriptors is current |
//! | `SIGNAL` | counts wake-ups; threads wait on it |
//! | `PARTIES` | the last party number given out |
//! | `LEASES` | for each side, the count of a lease's uses |
//! | descriptors | for each: the log's generation, and its block |
//!
//! A log starts with a snapshot of the state. When it is full, the next generation starts in a new block.

use borsh::{BorshDeserialize, BorshSerialize};

use super::arena::Block;
use super::state::{Op, State};
use super::{MAX_BYTES, Memory, Policy};

const LOCK: u32 = 0;
const HEAD: u32 = 1;
const DESCRIPTORS: [u32; 2] = [2, 5];
/// On its own cache line.
pub const SIGNAL: u32 = 16;
const PARTIES: u32 = 17;
/// For each side, on a cache line of its own.
pub(super) const LEASES: [u32; 2] = [32, 48];
const HEADER_BYTES: u32 = 256;

const TOP_BIT: u32 = 1 << 31;
const SMALLEST_LOG: u32 = if cfg!(test) { 512 } else { 64 << 10 };

/// Storage that enqueues may not use, so that a full queue still has room for the logs that drain it.
const LOG_RESERVE: u32 = MAX_BYTES / 4;

/// Sleep until `SIGNAL` no longer has this value, then try again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait(pub u32);

pub struct Log<M> {
    pub memory: M,
    pub policy: Policy,
    pub party: u32,
    pub state: State,
    generation: u32,
    block: Block,
    /// `HEAD` as of `state`, apart from `unsaved`.
    head: u32,
    /// Operations applied to `state` since the last commit.
    unsaved: Vec<u8>,
    scratch: Vec<u8>,
    /// Where the parts of the last enqueue went.
    placed: Vec<Block>,
    /// Whether some other party has something new to collect.
    wake_others: bool,
}

/// The platform would not give a queue the memory for its log.
#[derive(Debug)]
pub struct Exhausted;

impl<M: Memory> Log<M> {
    /// Joins the queue in `memory`, which is all zeros if the queue is new.
    pub fn join(memory: M, policy: Policy) -> Self {
        let (party, state) = (memory.add(PARTIES, 1) + 1, State::new(HEADER_BYTES));
        let (block, unsaved, scratch, placed) = Default::default();
        Self {
            memory,
            policy,
            party,
            state,
            generation: 0,
            block,
            head: 0,
            unsaved,
            scratch,
            placed,
            wake_others: false,
        }
    }

    /// Takes the lock and brings `state` up to date. Spins at most `tries` times, and never blocks.
    pub fn lock(&mut self, tries: u32) -> Result<(), Wait> {
        let mut tried = 0;
        loop {
            let holder = self.memory.compare_exchange(LOCK, 0, self.party);
            if holder == 0 {
                self.catch_up();
                return Ok(());
            }
            tried += 1;
            if tried >= tries {
                // The signal is read first, so a release after the request below is certain to change it.
                let wait = self.wait();
                if self.memory.compare_exchange(LOCK, holder, holder | TOP_BIT) == holder {
                    return Err(wait);
                }
            }
        }
    }

    /// Under the lock: a wait that any later outcome for this party will end.
    pub fn wait(&self) -> Wait {
        Wait(self.memory.load(SIGNAL))
    }

    /// Commits and releases.
    pub fn unlock(&mut self) -> Result<(), Exhausted> {
        let committed = self.commit();
        let wanted = self.memory.swap(LOCK, 0) & TOP_BIT != 0;
        if std::mem::take(&mut self.wake_others) || wanted {
            self.signal();
        }
        committed
    }

    fn signal(&self) {
        self.memory.add(SIGNAL, 1);
        self.memory.notify(SIGNAL);
    }

    /// Clears the lock if a dead party holds it, and gives any wake-up that the party died owing.
    pub fn recover_from(&self, dead: u32) {
        // Others can only add the top bit, so one of the two succeeds if the party is the holder.
        self.memory.compare_exchange(LOCK, dead, 0);
        self.memory.compare_exchange(LOCK, dead | TOP_BIT, 0);
        self.signal();
    }

    fn catch_up(&mut self) {
        let head = self.memory.load(HEAD);
        let descriptor = DESCRIPTORS[(head >> 31) as usize];
        let generation = self.memory.load(descriptor);
        let is_new = generation != self.generation;
        if !is_new && head == self.head {
            return;
        }
        if is_new {
            self.block = Block { at: self.memory.load(descriptor + 1), len: self.memory.load(descriptor + 2) };
        }
        let start = if is_new { self.block.at } else { self.head & !TOP_BIT };
        self.scratch.clear();
        self.memory.read(start, (head & !TOP_BIT) - start, &mut self.scratch);
        let mut log = &self.scratch[..];
        if is_new {
            self.state = State::deserialize(&mut log).expect("a log starts with a snapshot");
        }
        while !log.is_empty() {
            self.state.apply(&self.policy, &Op::deserialize(&mut log).expect("a log holds whole operations"), |_| {});
        }
        (self.generation, self.head) = (generation, head);
    }

    /// Under the lock: grows the storage so that blocks of these lengths can be allocated.
    pub fn make_room(&mut self, lens: impl Iterator<Item = u32>) -> Result<(), Exhausted> {
        self.reserve(self.state.arena.top_after(lens), MAX_BYTES - LOG_RESERVE)
    }

    /// Under the lock: applies an operation. An enqueue's parts lie end to end in `payload`.
    /// Before an enqueue, make room and commit: what this thread has freed is not free until then.
    pub fn append(&mut self, op: &Op, payload: &[u8]) {
        let outcomes = self.state.outcomes.len();
        self.placed.clear();
        self.state.apply(&self.policy, op, |block| self.placed.push(block));
        match self.placed[..] {
            [] => {}
            [block] => self.memory.write(block.at, payload),
            _ => self.memory.scatter(&self.placed, payload),
        }
        // An eviction also removes outcomes, so its new ones may be anywhere.
        let new = if let Op::Evict { .. } = op {
            &self.state.outcomes
        } else {
            self.state.outcomes.get(outcomes..).unwrap_or(&[])
        };
        self.wake_others |= new.iter().any(|(ticket, _)| ticket.party != self.party);
        op.serialize(&mut self.unsaved).expect("a Vec accepts any write");
    }

    fn reserve(&mut self, top: u64, limit: u32) -> Result<(), Exhausted> {
        if top <= limit.into() && self.memory.reserve(top as u32) { Ok(()) } else { Err(Exhausted) }
    }

    /// If it fails, every operation since the last commit is undone.
    pub fn commit(&mut self) -> Result<(), Exhausted> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let end = self.head & !TOP_BIT;
        if (self.block.at + self.block.len - end) as usize >= self.unsaved.len() {
            self.memory.write(end, &self.unsaved);
            self.head += self.unsaved.len() as u32;
        } else if let Err(exhausted) = self.start_generation() {
            self.unsaved.clear();
            (self.state, self.generation, self.block, self.head) = (State::new(HEADER_BYTES), 0, Block::default(), 0);
            self.catch_up();
            return Err(exhausted);
        }
        self.unsaved.clear();
        self.memory.store(HEAD, self.head);
        Ok(())
    }

    /// Writes a new log that starts from the present state, and describes it in the descriptor not in use.
    fn start_generation(&mut self) -> Result<(), Exhausted> {
        let snapshot_len = borsh::object_length(&self.state).map_or(u32::MAX, |len| len as u32);
        // Three times the snapshot keeps its cost constant for each operation.
        let len = snapshot_len.saturating_mul(3).clamp(SMALLEST_LOG, MAX_BYTES).next_power_of_two();
        self.reserve(self.state.arena.top_for_log(len), MAX_BYTES)?;
        self.block = self.state.arena.replace_log(self.block, len);
        self.scratch.clear();
        self.state.serialize(&mut self.scratch).expect("a Vec accepts any write");
        self.memory.write(self.block.at, &self.scratch);

        self.generation += 1;
        self.head = (!self.head & TOP_BIT) | (self.block.at + self.scratch.len() as u32);
        let descriptor = DESCRIPTORS[(self.head >> 31) as usize];
        for (word, value) in (descriptor..).zip([self.generation, self.block.at, self.block.len]) {
            self.memory.store(word, value);
        }
        Ok(())
    }
}
