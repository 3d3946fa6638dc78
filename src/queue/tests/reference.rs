//! Random scripts on three handles, against a queue that is as plain as it can be.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::error::Code;

#[derive(Clone, Debug)]
enum Action {
    Enqueue(usize),
    Dequeue {
        rows: usize,
        up_to: bool,
    },
    Close,
    Cancel,
    Size,
    /// The call made this many steps ago.
    Abort(usize),
}

#[derive(Debug, PartialEq)]
enum Answer {
    Done,
    Rows(Vec<u32>),
    Cancelled(usize),
    Aborted(usize),
    Ended,
    Size(usize, bool),
}

#[derive(Default)]
struct Plain {
    capacity: usize,
    by_priority: bool,
    rows: Vec<u32>,
    closed: bool,
    /// Each call's step, its rows (`None` for a close), and how many are in.
    enqueues: Vec<(usize, Option<Vec<u32>>, usize)>,
    /// Each call's step, its count, whether fewer will do, and the rows that it has.
    dequeues: Vec<(usize, usize, bool, Vec<u32>)>,
    answers: BTreeMap<usize, Answer>,
}

impl Plain {
    fn end_dequeue(&mut self, index: usize, answer: Option<Answer>) {
        let (step, _, _, held) = self.dequeues.remove(index);
        let answer = answer.inspect(|_| drop(self.rows.splice(..0, held.clone())));
        self.answers.insert(step, answer.unwrap_or(Answer::Rows(held)));
    }

    fn step_enqueue(&mut self) -> bool {
        let Some((step, rows, entered)) = self.enqueues.first_mut() else { return false };
        let answer = match rows {
            _ if self.closed => Answer::Cancelled(*entered),
            Some(rows) if *entered < rows.len() && self.rows.len() >= self.capacity => return false,
            Some(rows) => {
                self.rows.push(rows[*entered]);
                *entered += 1;
                if *entered < rows.len() {
                    return true;
                }
                Answer::Done
            }
            None => {
                self.closed = true;
                Answer::Done
            }
        };
        self.answers.insert(*step, answer);
        self.enqueues.remove(0);
        true
    }

    fn step_dequeue(&mut self) -> bool {
        let Some((_, wanted, up_to, held)) = self.dequeues.first_mut() else { return false };
        let left = self.rows.len() + held.len();
        if self.closed && *up_to && left > 0 {
            *wanted = left.min(*wanted);
        }
        if self.by_priority {
            self.rows.sort_by_key(|&value| (value % 3, value));
        }
        if held.len() == *wanted {
            self.end_dequeue(0, None);
        } else if self.closed && left < *wanted {
            self.end_dequeue(0, Some(Answer::Ended));
        } else if self.rows.is_empty() || (self.by_priority && left < *wanted && self.rows.len() < self.capacity) {
            return false;
        } else {
            let rows = if self.by_priority && left < *wanted { 1 } else { self.rows.len().min(*wanted - held.len()) };
            held.extend(self.rows.drain(..rows));
        }
        true
    }

    fn settle(&mut self) {
        let mut moved = true;
        while moved {
            moved = false;
            while self.step_enqueue() {
                moved = true;
            }
            while self.step_dequeue() {
                moved = true;
            }
        }
    }

    fn abort(&mut self, step: usize) {
        if let Some(index) = self.enqueues.iter().position(|call| call.0 == step) {
            self.answers.insert(step, Answer::Aborted(self.enqueues.remove(index).2));
        } else if let Some(index) = self.dequeues.iter().position(|call| call.0 == step) {
            self.end_dequeue(index, Some(Answer::Aborted(0)));
        }
    }
}

fn answer(reply: &Reply) -> Answer {
    match reply {
        Reply::Rows(_) => Answer::Rows(values(reply)),
        Reply::Refused { error, .. } if error.0.code == Code::OutOfRange => Answer::Ended,
        Reply::Refused { enqueued, .. } => Answer::Cancelled(*enqueued as usize),
        Reply::Aborted { enqueued } => Answer::Aborted(*enqueued as usize),
        Reply::Status { size, closed } => Answer::Size(*size as usize, *closed),
        _ => Answer::Done,
    }
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        40 => (1..7usize).prop_map(Action::Enqueue),
        40 => (1..7usize, any::<bool>()).prop_map(|(rows, up_to)| Action::Dequeue { rows, up_to }),
        60 => Just(Action::Enqueue(1)),
        60 => Just(Action::Dequeue { rows: 1, up_to: false }),
        15 => Just(Action::Size),
        15 => (1..5usize).prop_map(Action::Abort),
        1 => Just(Action::Close),
        1 => Just(Action::Cancel),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_call_ends_as_on_the_plain_queue(
        (by_priority, capacity) in (any::<bool>(), prop::option::of(1..9u32)),
        script in prop::collection::vec((prop_oneof![4 => Just(0), 1 => 1..3usize], action()), 1..120),
    ) {
        let order = if by_priority { Order::Priority { field: String::new() } } else { Order::Fifo };
        let memory = TestMemory::new();
        let mut handles = [(); 3].map(|()| Handle::join(memory.clone(), policy(order.clone(), capacity)));
        let mut plain = Plain { capacity: capacity.map_or(usize::MAX, |rows| rows as usize), by_priority, ..Plain::default() };
        let (mut calls, mut answers, mut fresh): (Vec<(usize, u32)>, _, _) = (Vec::new(), BTreeMap::new(), 0..);
        for (step, (mut who, action)) in script.into_iter().enumerate() {
            let call = match action {
                Action::Enqueue(rows) => {
                    let rows: Vec<u32> = fresh.by_ref().take(rows).collect();
                    plain.enqueues.push((step, Some(rows.clone()), 0));
                    enqueue(&order, &rows)
                }
                Action::Dequeue { rows, up_to } => {
                    plain.dequeues.push((step, rows, up_to, Vec::new()));
                    Call::Dequeue(if up_to { Want::UpTo(rows as u32) } else { Want::Exactly(rows as u32) })
                }
                Action::Size => {
                    plain.answers.insert(step, Answer::Size(plain.rows.len(), plain.closed));
                    Call::Status
                }
                Action::Close => {
                    plain.enqueues.push((step, None, 0));
                    Call::Close
                }
                Action::Cancel => {
                    plain.closed = true;
                    plain.answers.insert(step, Answer::Done);
                    Call::Abandon { failure: None }
                }
                Action::Abort(ago) => {
                    let (caller, number) = step.checked_sub(ago).map_or((who, 0), |earlier| calls[earlier]);
                    plain.abort(step.wrapping_sub(ago));
                    plain.answers.insert(step, Answer::Done);
                    who = caller;
                    Call::Abort(number)
                }
            };
            let at_once = try_lease(&mut handles[who], &call);
            answers.extend(at_once.as_ref().map(|reply| (step, answer(reply))));
            calls.push((who, if at_once.is_some() { 0 } else { handles[who].submit(call) }));
            handles[who].poll().unwrap();
            plain.settle();
            for (who, handle) in handles.iter_mut().enumerate() {
                handle.poll().unwrap();
                while let Some((number, reply)) = handle.next_reply() {
                    answers.insert(calls.iter().position(|&call| call == (who, number)).unwrap(), answer(&reply));
                }
            }
            prop_assert_eq!(&answers, &plain.answers);
        }
    }
}

#[test]
fn storage_stops_growing_once_rows_leave_as_fast_as_they_come() {
    let memory = TestMemory::new();
    let mut handle = Handle::join(memory.clone(), policy(Order::Fifo, None));
    let mut churn = || {
        for round in 0..2000 {
            ask(&mut handle, enqueue(&Order::Fifo, &vec![7; 2 + round % 50]));
            ask(&mut handle, Call::Dequeue(Want::Exactly(1)));
            (0..round % 9).for_each(|_| drop(ask(&mut handle, enqueue(&Order::Fifo, &[7]))));
            ask(&mut handle, Call::Dequeue(Want::Some));
        }
        memory.bytes.lock().unwrap().len()
    };
    assert_eq!(churn(), churn());
}
