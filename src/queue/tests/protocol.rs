//! Model checks of the shared-memory protocol. Shuttle switches threads at every access, and reports a lost
//! wake-up as a deadlock.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use shuttle::rand::{Rng, thread_rng};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::{Condvar, Mutex as ModelMutex};
use shuttle::{Config, Runner, thread};

use super::*;
use crate::queue::{SIGNAL, Wait};

/// A thread's handle, which dies after `life` accesses, and what stands in for `Atomics.waitAsync`.
struct Party {
    handle: Handle<TestMemory>,
    life: Arc<AtomicI64>,
    futex: Arc<(ModelMutex<()>, Condvar)>,
}

impl Party {
    fn join(shared: &TestMemory, futex: &Arc<(ModelMutex<()>, Condvar)>, capacity: u32) -> Self {
        let life = Arc::new(AtomicI64::new(i64::MAX));
        let (left, waking) = (life.clone(), futex.clone());
        let memory = TestMemory {
            bytes: shared.bytes.clone(),
            ghost: Arc::default(),
            step: Arc::new(move || {
                thread::sleep(std::time::Duration::ZERO);
                left.fetch_sub(1, Relaxed) > 0
            }),
            on_notify: Arc::new(move || {
                let _guard = waking.0.lock().unwrap();
                waking.1.notify_all();
            }),
        };
        Self { handle: Handle::join(memory, policy(Order::Fifo, Some(capacity))), life, futex: futex.clone() }
    }

    /// `None` if the thread dies first.
    fn call(&mut self, call: Call) -> Option<Reply> {
        if let Some(reply) = try_lease(&mut self.handle, &call) {
            return (self.life.load(Relaxed) >= 0).then_some(reply);
        }
        self.handle.submit(call);
        loop {
            let wait = self.handle.poll().unwrap();
            if self.life.load(Relaxed) < 0 {
                return None;
            }
            if let Some((_, reply)) = self.handle.next_reply() {
                return Some(reply);
            }
            let (Wait(seen), guard) =
                (wait.expect("a call without a reply says how to wait"), self.futex.0.lock().unwrap());
            let signal: u32 =
                bytemuck::pod_read_unaligned(&self.handle.memory().bytes.lock().unwrap()[SIGNAL as usize * 4..][..4]);
            if signal == seen {
                drop(self.futex.1.wait(guard));
            }
        }
    }
}

const ROWS: u32 = 8;

/// Two producers and two consumers. With `deaths`, one of each dies at a random access, and the owner evicts it.
fn scenario(deaths: bool) {
    let (shared, futex, capacity) = (TestMemory::new(), Arc::default(), thread_rng().gen_range(1..12));
    type Work = Box<dyn Fn(&mut Party) -> Vec<u32> + Send>;
    let spawn = |mortal: bool, work: Work| {
        let (mut party, mut owner) = (Party::join(&shared, &futex, capacity), Party::join(&shared, &futex, capacity));
        if mortal {
            party.life.store(thread_rng().gen_range(0..160), Relaxed);
        }
        thread::spawn(move || {
            let rows = work(&mut party);
            owner.call(Call::Evict { party: party.handle.party() }).unwrap();
            rows
        })
    };
    let produce = |first: u32| {
        let size = thread_rng().gen_range(1..3);
        Box::new(move |party: &mut Party| {
            let rows: Vec<u32> = (first..first + ROWS).collect();
            rows.chunks(size)
                .take_while(|rows| party.call(enqueue(&Order::Fifo, rows)).is_some())
                .flatten()
                .copied()
                .collect()
        })
    };
    let consume = |want: Want| {
        Box::new(move |party: &mut Party| {
            let batches = std::iter::from_fn(|| party.call(Call::Dequeue(want)).map(|reply| values(&reply)));
            batches.take_while(|batch| !batch.is_empty()).flatten().collect()
        })
    };
    let producers = [spawn(false, produce(0)), spawn(deaths, produce(100))];
    let consumers = [
        spawn(false, consume(if thread_rng().r#gen() { Want::UpTo(3) } else { Want::Exactly(1) })),
        spawn(deaths, consume(Want::Exactly(1))),
    ];
    let acknowledged = producers.map(|thread| thread.join().unwrap()).concat();
    Party::join(&shared, &futex, capacity).call(Call::Close).unwrap();
    let received = consumers.map(|thread| thread.join().unwrap());

    let mut all = received.concat();
    all.sort_unstable();
    assert!(all.is_sorted_by(|a, b| a < b), "a row came twice: {received:?}");
    assert!(all.iter().all(|value| value % 100 < ROWS && *value < 200), "a row was never sent: {received:?}");
    // A consumer that dies just after taking a row takes it along.
    let lost = acknowledged.iter().filter(|value| !all.contains(value)).count();
    assert!(lost <= usize::from(deaths), "rows were lost: {received:?}");
    if !deaths {
        let in_order = |rows: &Vec<u32>, producer| rows.iter().filter(|&value| value / 100 == producer).is_sorted();
        assert!(received.iter().all(|rows| in_order(rows, 0) && in_order(rows, 1)), "out of order: {received:?}");
    }
}

fn check(deaths: bool) {
    let config = || {
        let mut config = Config::new();
        config.stack_size = 1 << 18;
        config
    };
    Runner::new(RandomScheduler::new_from_seed(1, 3000), config()).run(move || scenario(deaths));
    Runner::new(PctScheduler::new_from_seed(1, 4, 3000), config()).run(move || scenario(deaths));
}

#[test]
fn every_row_arrives_once_and_in_order_under_any_schedule() {
    check(false);
}

#[test]
fn a_thread_may_die_at_any_access_without_a_hang_or_a_torn_row() {
    check(true);
}
