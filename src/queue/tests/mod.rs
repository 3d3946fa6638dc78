mod protocol;
mod reference;
mod shuffling;

use std::sync::{Arc, Mutex};

use super::{Call, Handle, Memory, Order, Part, Policy, Portion, Reply, Want};

/// Memory that calls `step` before each access, so that a test can switch threads or kill one there.
/// A write is two accesses, so that a thread can die in the middle of one.
#[derive(Clone)]
struct TestMemory {
    bytes: Arc<Mutex<Vec<u8>>>,
    /// Returns false once the thread is dead. Its writes then go to a private copy.
    step: Arc<dyn Fn() -> bool + Send + Sync>,
    ghost: Arc<Mutex<Option<Vec<u8>>>>,
    on_notify: Arc<dyn Fn() + Send + Sync>,
}

impl TestMemory {
    fn new() -> Self {
        Self {
            bytes: Arc::new(Mutex::new(vec![0; 256])),
            step: Arc::new(|| true),
            ghost: Arc::default(),
            on_notify: Arc::new(|| {}),
        }
    }

    fn access<T>(&self, touch: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let is_alive = (self.step)();
        let mut bytes = self.bytes.lock().unwrap();
        if is_alive {
            touch(&mut bytes)
        } else {
            touch(self.ghost.lock().unwrap().get_or_insert_with(|| bytes.clone()))
        }
    }

    fn update(&self, word: u32, change: impl FnOnce(u32) -> u32) -> u32 {
        self.access(|bytes| {
            let cell: &mut [u8; 4] = bytes[word as usize * 4..].first_chunk_mut().unwrap();
            let old = u32::from_le_bytes(*cell);
            *cell = change(old).to_le_bytes();
            old
        })
    }
}

impl Memory for TestMemory {
    fn load(&self, word: u32) -> u32 {
        self.update(word, |old| old)
    }

    fn store(&self, word: u32, value: u32) {
        self.update(word, |_| value);
    }

    fn compare_exchange(&self, word: u32, expected: u32, value: u32) -> u32 {
        self.update(word, |old| if old == expected { value } else { old })
    }

    fn swap(&self, word: u32, value: u32) -> u32 {
        self.update(word, |_| value)
    }

    fn add(&self, word: u32, value: u32) -> u32 {
        self.update(word, |old| old.wrapping_add(value))
    }

    fn notify(&self, _: u32) {
        if (self.step)() {
            (self.on_notify)();
        }
    }

    fn read(&mut self, at: u32, len: u32, out: &mut Vec<u8>) {
        self.access(|bytes| out.extend_from_slice(&bytes[at as usize..][..len as usize]));
    }

    fn write(&mut self, at: u32, new: &[u8]) {
        for half in [0..new.len() / 2, new.len() / 2..new.len()] {
            self.access(|bytes| bytes[at as usize..][half.clone()].copy_from_slice(&new[half]));
        }
    }

    fn reserve(&mut self, len: u32) -> bool {
        self.access(|bytes| bytes.resize(bytes.len().max(len as usize), 0));
        true
    }
}

fn policy(order: Order, capacity: Option<u32>) -> Policy {
    Policy { order, capacity, slack_bytes: 0, limit_bytes: None }
}

/// Each row is its value twice, so that a torn one shows. A value's priority is the value modulo 3.
fn enqueue(order: &Order, values: &[u32]) -> Call {
    let part = |values: &[u32]| Part {
        len: 8 * values.len() as u32,
        rows: values.len() as u32,
        priority: (values[0] % 3).into(),
    };
    let parts = values.chunks(if *order == Order::Fifo { usize::MAX } else { 1 }).map(part).collect();
    Call::Enqueue { parts, payload: values.iter().flat_map(|value| value.to_le_bytes().repeat(2)).collect() }
}

fn values(reply: &Reply) -> Vec<u32> {
    let Reply::Rows(portions) = reply else { return Vec::new() };
    let rows = portions.iter().flat_map(|portion| &portion.parcel.as_chunks::<8>().0[portion.rows.clone()]);
    rows.inspect(|row| assert_eq!(row[..4], row[4..], "a row is torn"))
        .map(|row| bytemuck::pod_read_unaligned(&row[..4]))
        .collect()
}

/// Tries a call of one row on a lease, as TypeScript does first.
fn try_lease(handle: &mut Handle<TestMemory>, call: &Call) -> Option<Reply> {
    let one = |row: &[u8]| Reply::Rows(vec![Portion { run: 0, parcel: row.to_vec().into(), rows: 0..1 }]);
    match call {
        Call::Enqueue { payload, .. } if payload.len() == 8 => handle.try_enqueue(payload).then_some(Reply::Done),
        Call::Dequeue(Want::Exactly(1)) => handle.try_dequeue().map(one),
        _ => None,
    }
}

/// Makes a call that is answered at once.
fn ask(handle: &mut Handle<TestMemory>, call: Call) -> Reply {
    if let Some(reply) = try_lease(handle, &call) {
        return reply;
    }
    handle.submit(call);
    handle.poll().unwrap();
    handle.next_reply().expect("the call does not wait").1
}
