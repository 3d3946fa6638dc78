//! The lead's mailbox to the outside: reads that it wants, tasks that it hands over, and their results.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::rc::Rc;

use bytes::Bytes;

use super::stream::{Delivery, Inbox, Stream};
use super::task::{Assignment, Reply};
use super::{Meter, Meters, RunOptions, Tally};
use crate::addon::protocol::Extent;
use crate::column::Chunk;
use crate::error::Error;
use crate::format::Transcoder;
use crate::random::Luck;
use crate::stage::{Outcome, Segment};
use crate::wire::note;

/// The longest that one pull should keep its thread from other pipelines.
const TURN_MS: f64 = 10.0;

/// One running, and two queued so that a helper stays busy while the lead is.
const TASKS_PER_HELPER: usize = 3;

/// The id of a task whose only use is to show that a helper has started and loaded its assets. No rows wait for it.
const REHEARSAL: u32 = 0;

pub trait Platform {
    fn now_ms(&self) -> f64;
    fn transcoder(&self, label: &str) -> Box<dyn Transcoder>;
    /// An empty file: the new content of the cache that is this input, or else one for scratch.
    fn store(&self, cache: Option<u32>) -> Box<dyn Store>;
}

/// A file being written. Dropping it deletes it, unless it was committed.
pub trait Store {
    /// Until it is, nothing else may be called. The run is woken when that changes.
    fn is_settled(&self) -> bool;
    /// Returns false if there is no storage, or no room.
    fn append(&self, bytes: &[u8]) -> bool;
    fn read(&self, at: u64, into: &mut [u8]) -> bool;
    fn commit(&self);
}

pub enum Request {
    /// Starts the first read of a stream. Answer with [`Host::deliver`].
    Open {
        stream: u32,
        input: u32,
        extent: Extent,
        /// For the user's function: a parcel of the rows to give it. For `readFile`: the path.
        argument: Option<Vec<u8>>,
    },
    /// Starts its next read.
    Read {
        stream: u32,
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

#[derive(Default)]
struct State {
    requests: VecDeque<Request>,
    last_id: u32,
    streams: Vec<(u32, Rc<Inbox>)>,
    /// Tasks that are still wanted, each with its outcome once that has come.
    tasks: Vec<(u32, Option<Outcome>)>,
    tasks_away: usize,
    /// How many helpers have rehearsed, once they have been called.
    helpers_ready: Option<u32>,
    stamps: Vec<(u32, String)>,
    turn_ends_ms: f64,
    /// Time that some meter has counted as busy.
    claimed_ms: f64,
    /// The first stage that was pending in this turn, and when the turn ended.
    waiting_for: Option<Meter>,
    idle_since_ms: f64,
}

struct Shared {
    platform: Box<dyn Platform>,
    options: RunOptions,
    meters: Meters,
    state: RefCell<State>,
}

#[derive(Clone)]
pub struct Host(Rc<Shared>);

impl State {
    fn new_id(&mut self) -> u32 {
        self.last_id = self.last_id.wrapping_add(1).max(1);
        self.last_id
    }

    fn inbox(&self, stream: u32) -> Option<&Inbox> {
        self.streams.iter().find(|(id, _)| *id == stream).map(|(_, inbox)| &**inbox)
    }

    fn outcome(&mut self, task: u32) -> Option<&mut Option<Outcome>> {
        self.tasks.iter_mut().find(|(id, _)| *id == task).map(|(_, outcome)| outcome)
    }
}

impl Host {
    pub(super) fn new(platform: Box<dyn Platform>, options: &RunOptions, meters: Meters) -> Self {
        Self(Rc::new(Shared { platform, options: options.clone(), meters, state: RefCell::default() }))
    }

    fn state(&self) -> RefMut<'_, State> {
        self.0.state.borrow_mut()
    }

    pub(super) fn request(&self, request: Request) {
        self.state().requests.push_back(request);
    }

    pub fn next_request(&self) -> Option<Request> {
        self.state().requests.pop_front()
    }

    /// Answers a read. An answer for a closed stream is dropped.
    pub fn deliver(&self, stream: u32, delivery: Delivery) {
        if let Some(inbox) = self.state().inbox(stream) {
            inbox.delivery.replace(Some(delivery));
        }
    }

    /// Says what the first read of a stream has shown of its input.
    pub fn describe(&self, stream: u32, input: u32, file_bytes: Option<u64>, stamp: Option<String>) {
        let mut state = self.state();
        state.inbox(stream).inspect(|inbox| inbox.file_bytes.set(file_bytes));
        state.stamps.extend(stamp.map(|stamp| (input, stamp)));
    }

    pub(super) fn take_stamps(&self) -> Vec<(u32, String)> {
        std::mem::take(&mut self.state().stamps)
    }

    /// Takes a helper's reply.
    pub fn complete(&self, reply: Bytes) {
        let ((task, error, counted), chunk): (Reply, _) = note::read(reply);
        let mut state = self.state();
        if task == REHEARSAL {
            return state.helpers_ready.iter_mut().for_each(|ready| *ready += 1);
        }
        self.0.meters.merge(&counted);
        state.tasks_away -= 1;
        if let Some(outcome) = state.outcome(task) {
            *outcome = Some((chunk, error));
        }
    }

    pub fn now_ms(&self) -> f64 {
        self.0.platform.now_ms()
    }

    pub fn memory_bytes(&self) -> usize {
        self.0.options.memory_bytes as usize
    }

    pub fn transcoder(&self, label: &str) -> Box<dyn Transcoder> {
        self.0.platform.transcoder(label)
    }

    pub fn store(&self, cache: Option<u32>) -> Box<dyn Store> {
        self.0.platform.store(cache)
    }

    pub fn report_skipped(&self, error: Error) {
        self.request(Request::Skipped(error));
    }

    pub fn wake_at(&self, time_ms: f64) {
        self.request(Request::Wake { after_ms: (time_ms - self.now_ms()).max(0.0) });
    }

    pub(super) fn start_turn(&self) {
        let (now_ms, mut state) = (self.now_ms(), self.state());
        state.turn_ends_ms = now_ms + TURN_MS;
        if let Some(meter) = state.waiting_for.take() {
            meter.add(Tally { waited_ms: now_ms - state.idle_since_ms, fill: meter.get().fill, ..Tally::default() });
        }
    }

    pub(super) fn end_turn(&self, is_pending: bool) {
        let (now_ms, mut state) = (self.now_ms(), self.state());
        state.idle_since_ms = now_ms;
        state.waiting_for.take_if(|_| !is_pending);
    }

    /// Whether this pull has gone on long enough. If so, the stage must return `Pending`, and is pulled again.
    pub fn should_yield(&self) -> bool {
        let over = self.now_ms() > self.state().turn_ends_ms;
        if over {
            self.wake_at(0.0);
            self.blame_wait(&Meter::default());
        }
        over
    }

    /// Counts the wait that follows this turn against a stage, unless an earlier one was pending.
    pub fn blame_wait(&self, meter: &Meter) {
        self.state().waiting_for.get_or_insert_with(|| meter.clone());
    }

    /// A clock that stands still for the time that meters have counted, so that nested stages count theirs once.
    pub fn unclaimed_ms(&self) -> f64 {
        self.now_ms() - self.state().claimed_ms
    }

    pub fn claim_since(&self, started_ms: f64) -> f64 {
        let ms = self.unclaimed_ms() - started_ms;
        self.state().claimed_ms += ms;
        ms
    }

    pub fn meters(&self) -> &Meters {
        &self.0.meters
    }

    pub fn open(&self, input: u32, extent: Extent) -> Stream {
        self.start_stream(input, extent, None)
    }

    pub fn open_with(&self, input: u32, argument: Vec<u8>) -> Stream {
        self.start_stream(input, Extent::default(), Some(argument))
    }

    fn start_stream(&self, input: u32, extent: Extent, argument: Option<Vec<u8>>) -> Stream {
        let (mut state, inbox) = (self.state(), Rc::<Inbox>::default());
        let id = state.new_id();
        state.streams.push((id, inbox.clone()));
        state.requests.push_back(Request::Open { stream: id, input, extent, argument });
        Stream { host: self.clone(), id, input, inbox, ended: false }
    }

    pub(super) fn close(&self, stream: u32) {
        self.state().streams.retain(|(id, _)| *id != stream);
        self.request(Request::Close { stream });
    }

    /// The most tasks that may be with helpers at once.
    pub fn task_limit(&self, segment: &Segment) -> usize {
        let (cost, options) = (segment.cost.get(), &self.0.options);
        let helpers = match self.state().helpers_ready {
            // A first piece runs here in any case, so that a tiny job starts no helper.
            _ if options.always_share && cost.has_run() => options.helpers,
            Some(ready) if cost.is_worth_sharing() => ready,
            _ => 0,
        };
        helpers as usize * TASKS_PER_HELPER
    }

    pub fn has_idle_helper(&self, segment: &Segment) -> bool {
        self.task_limit(segment) > self.state().tasks_away
    }

    pub fn hand_over(&self, segment: &Segment, chunk: Chunk, luck: Luck) -> Task {
        let mut state = self.state();
        let id = state.new_id();
        state.tasks.push((id, None));
        state.tasks_away += 1;
        state.requests.push_back(Request::Task(Assignment { id, segment: segment.index, luck }, chunk));
        Task { host: self.clone(), id }
    }

    /// Runs a segment on the lead, and learns from its cost whether helpers would pay.
    pub fn run_here(&self, segment: &Segment, chunk: Chunk, luck: Luck) -> Outcome {
        if segment.cost.get().is_worth_sharing() && self.state().helpers_ready.is_none() {
            self.state().helpers_ready = Some(0);
            let rehearsal = Assignment { id: REHEARSAL, segment: segment.index, luck };
            (0..self.0.options.helpers).for_each(|_| self.request(Request::Task(rehearsal, chunk.slice(0..1))));
        }
        let (bytes, started_ms) = (chunk.size_bytes(), self.unclaimed_ms());
        let outcome = segment.run(chunk, luck, &|| self.now_ms());
        let ms = self.claim_since(started_ms);
        segment.cost.update(|cost| cost.after(ms, bytes.saturating_add(outcome.0.size_bytes())));
        outcome
    }
}

/// A chunk that is with a helper.
pub struct Task {
    host: Host,
    id: u32,
}

impl Task {
    pub fn outcome(&self) -> Option<Outcome> {
        self.host.state().outcome(self.id)?.take()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.host.state().tasks.retain(|(id, _)| *id != self.id);
    }
}
