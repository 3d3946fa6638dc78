//! The lead's mailbox to the outside: reads that it wants, tasks that it hands over, and their results.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use bytes::Bytes;

use super::RunOptions;
use super::task::Assignment;
use crate::column::Chunk;
use crate::error::{Error, Result};
use crate::format::Transcoder;
use crate::random::Luck;
use crate::stage::{Outcome, Segment};

/// The longest that one pull should keep its thread from other pipelines.
const TURN_MS: f64 = 10.0;

/// One running, and two queued so that a helper stays busy while the lead is.
const TASKS_PER_HELPER: usize = 3;

/// The cost of segments is measured over stretches this long, because clocks in browsers are coarse.
const SAMPLE_MS: f64 = 10.0;
/// Helpers are called only after this many, which is more work than starting them is,
const SAMPLES_BEFORE_HELP: u32 = 3;
/// and only if the fastest took this long for each byte in and out, well above what handing over costs.
const WORTH_SHARING_NS_PER_BYTE: f64 = 2.0;

pub trait Platform {
    fn now_ms(&self) -> f64;
    fn transcoder(&self, label: &str) -> Box<dyn Transcoder>;
}

pub enum Request {
    /// Answer with [`Host::deliver`]. The first read of a stream opens it.
    Read {
        stream: u32,
        input: u32,
        /// For the first read of a call to the user's function: a parcel of the rows to give it.
        argument: Option<Vec<u8>>,
    },
    Close {
        stream: u32,
    },
    /// Have a helper run this, and answer with [`Host::complete`].
    Task(Assignment, Chunk),
    /// Tell the user that this record was skipped.
    Skipped(Error),
    /// Pull again after this long, even if nothing is delivered.
    Wake {
        after_ms: f64,
    },
}

/// A block, the end (`None`) or an error.
type Delivery = Result<Option<Bytes>>;

#[derive(Default)]
struct State {
    requests: VecDeque<Request>,
    last_id: u32,
    /// Open streams, each with what it has been given and not yet taken.
    streams: BTreeMap<u32, Option<Delivery>>,
    /// Tasks that are still wanted, likewise.
    tasks: BTreeMap<u32, Option<Outcome>>,
    tasks_away: usize,
    sharing: bool,
    sample_ms: f64,
    sample_bytes: f64,
    samples: u32,
    /// Some sample was too fast to be worth sharing.
    is_cheap: bool,
    turn_ends_ms: f64,
}

struct Shared {
    platform: Box<dyn Platform>,
    options: RunOptions,
    state: RefCell<State>,
}

#[derive(Clone)]
pub struct Host(Rc<Shared>);

impl State {
    fn new_id(&mut self) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        self.last_id
    }
}

impl Host {
    pub(super) fn new(platform: Box<dyn Platform>, options: &RunOptions) -> Self {
        Self(Rc::new(Shared { platform, options: options.clone(), state: RefCell::default() }))
    }

    fn state(&self) -> std::cell::RefMut<'_, State> {
        self.0.state.borrow_mut()
    }

    pub fn next_request(&self) -> Option<Request> {
        self.state().requests.pop_front()
    }

    /// Answers a read. An answer for a closed stream is dropped.
    pub fn deliver(&self, stream: u32, delivery: Delivery) {
        if let Some(slot) = self.state().streams.get_mut(&stream) {
            *slot = Some(delivery);
        }
    }

    pub fn complete(&self, task: u32, outcome: Outcome) {
        let mut state = self.state();
        state.tasks_away -= 1;
        if let Some(slot) = state.tasks.get_mut(&task) {
            *slot = Some(outcome);
        }
    }

    pub fn now_ms(&self) -> f64 {
        self.0.platform.now_ms()
    }

    pub fn transcoder(&self, label: &str) -> Box<dyn Transcoder> {
        self.0.platform.transcoder(label)
    }

    pub fn report_skipped(&self, error: Error) {
        self.state().requests.push_back(Request::Skipped(error));
    }

    pub fn wake_at(&self, time_ms: f64) {
        self.state().requests.push_back(Request::Wake { after_ms: (time_ms - self.now_ms()).max(0.0) });
    }

    pub(super) fn start_turn(&self) {
        self.state().turn_ends_ms = self.now_ms() + TURN_MS;
    }

    /// Whether this pull has gone on long enough. If so, the stage must return `Pending`, and is pulled again.
    pub fn should_yield(&self) -> bool {
        let over = self.now_ms() > self.state().turn_ends_ms;
        if over {
            self.wake_at(0.0);
        }
        over
    }

    pub fn open(&self, input: u32) -> Stream {
        self.open_with(input, None)
    }

    pub fn open_with(&self, input: u32, argument: Option<Vec<u8>>) -> Stream {
        let mut state = self.state();
        let id = state.new_id();
        state.streams.insert(id, None);
        state.requests.push_back(Request::Read { stream: id, input, argument });
        Stream { host: self.clone(), id, input, ended: false }
    }

    /// The most tasks that may be with helpers at once.
    pub fn task_limit(&self) -> usize {
        if self.state().sharing { self.0.options.helpers as usize * TASKS_PER_HELPER } else { 0 }
    }

    pub fn has_idle_helper(&self) -> bool {
        self.task_limit() > self.state().tasks_away
    }

    pub fn hand_over(&self, segment: &Segment, chunk: Chunk, luck: Luck) -> Task {
        let mut state = self.state();
        let id = state.new_id();
        state.tasks.insert(id, None);
        state.tasks_away += 1;
        state.requests.push_back(Request::Task(Assignment { id, segment: segment.index, luck }, chunk));
        Task { host: self.clone(), id }
    }

    /// Runs a segment on the lead, and learns from its cost whether helpers would pay.
    pub fn run_here(&self, segment: &Segment, chunk: Chunk, luck: Luck) -> Outcome {
        let (bytes, started_ms) = (chunk.size_bytes(), self.now_ms());
        let outcome = segment.run(chunk, luck);
        let mut state = self.state();
        state.sample_ms += self.now_ms() - started_ms;
        state.sample_bytes += bytes as f64 + outcome.0.size_bytes() as f64;
        if state.sample_ms >= SAMPLE_MS {
            state.is_cheap |= state.sample_ms * 1e6 < state.sample_bytes * WORTH_SHARING_NS_PER_BYTE;
            (state.samples, state.sample_ms, state.sample_bytes) = (state.samples + 1, 0.0, 0.0);
        }
        state.sharing = self.0.options.always_share || (state.samples >= SAMPLES_BEFORE_HELP && !state.is_cheap);
        outcome
    }
}

/// An open input. One read is always under way, and dropping the stream closes it.
pub struct Stream {
    host: Host,
    id: u32,
    input: u32,
    ended: bool,
}

impl Stream {
    /// `None` while the read is under way.
    pub fn poll(&mut self) -> Option<Delivery> {
        if self.ended {
            return Some(Ok(None));
        }
        let mut state = self.host.state();
        let delivery = state.streams.get_mut(&self.id)?.take()?;
        match delivery {
            Ok(Some(_)) => {
                state.requests.push_back(Request::Read { stream: self.id, input: self.input, argument: None })
            }
            _ => self.ended = true,
        }
        Some(delivery.map_err(|error| error.in_input(self.input)))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let mut state = self.host.state();
        state.streams.remove(&self.id);
        state.requests.push_back(Request::Close { stream: self.id });
    }
}

/// A chunk that is with a helper.
pub struct Task {
    host: Host,
    id: u32,
}

impl Task {
    pub fn outcome(&self) -> Option<Outcome> {
        self.host.state().tasks.get_mut(&self.id)?.take()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.host.state().tasks.remove(&self.id);
    }
}
