use super::*;
use crate::queue::Side;

/// Pearson's statistic for how evenly `order` gives the 24 permutations of four rows.
fn chi_squared(order: impl Fn(u64) -> Vec<u32>) -> f64 {
    let mut counts = std::collections::BTreeMap::new();
    (0..4800).for_each(|seed| *counts.entry(order(seed)).or_insert(0.0) += 1.0);
    counts.values().map(|count: &f64| (count - 200.0).powi(2) / 200.0).sum::<f64>() + 200.0 * (24 - counts.len()) as f64
}

/// The 99.9th percentile for 23 degrees of freedom.
const LIMIT: f64 = 49.7;

#[test]
fn a_random_queue_gives_each_permutation_equally_often() {
    let drained = |seed| {
        let order = Order::Random { min_after_dequeue: 0, seed };
        let mut handle = Handle::join(TestMemory::new(), policy(order.clone(), None));
        ask(&mut handle, enqueue(&order, &[0, 1, 2, 3]));
        values(&ask(&mut handle, Call::Dequeue(Want::Exactly(4))))
    };
    assert!(chi_squared(drained) < LIMIT);
}

#[test]
fn the_same_test_catches_the_shuffle_that_swaps_with_any_row() {
    let swapped = |seed| {
        let mut rows = vec![0, 1, 2, 3];
        (0..4).for_each(|row| rows.swap(row, crate::random::Key::new(seed).below(row as u64, 4) as usize));
        rows
    };
    assert!(chi_squared(swapped) > LIMIT);
}

#[test]
fn without_producers_a_dequeue_takes_what_is_left_and_then_fails_until_one_comes() {
    let mut handle = Handle::join(TestMemory::new(), policy(Order::Fifo, None));
    ask(&mut handle, enqueue(&Order::Fifo, &[5]));
    ask(&mut handle, Call::Lose(Some(Side::Producers)));
    assert!(matches!(ask(&mut handle, Call::Dequeue(Want::Exactly(2))), Reply::Refused { .. }));
    assert_eq!(values(&ask(&mut handle, Call::Dequeue(Want::Exactly(1)))), [5]);
    ask(&mut handle, enqueue(&Order::Fifo, &[6]));
    handle.submit(Call::Dequeue(Want::Exactly(2)));
    assert!(handle.poll().unwrap().is_some());
}
