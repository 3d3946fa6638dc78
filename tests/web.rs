//! What only a browser can test: the simd128 kernels, and the queue over a real `SharedArrayBuffer`.

#![cfg(target_arch = "wasm32")]

use js_sys::{Atomics, Promise, Reflect};
use millrace::bindings::region::Region;
use millrace::column::Strings;
use millrace::queue::{Call, Handle, Order, Part, Policy, Reply, SIGNAL, Want};
use millrace::text::whitespace;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};

wasm_bindgen_test_configure!(run_in_browser);

fn two_handles() -> [Handle<Region>; 2] {
    let storage = js_sys::eval("new SharedArrayBuffer(256, { maxByteLength: 2 ** 30 })").unwrap();
    [(); 2].map(|()| {
        Handle::join(
            Region::new(storage.clone().unchecked_into()),
            Policy { order: Order::Fifo, capacity: Some(2), slack_bytes: 0, limit_bytes: None },
        )
    })
}

fn enqueue(payload: Vec<u8>) -> Call {
    Call::Enqueue { parts: vec![Part { len: payload.len() as u32, rows: 1, priority: 0 }], payload }
}

fn dequeued(handle: &mut Handle<Region>) -> Vec<u8> {
    handle.poll().unwrap();
    match handle.next_reply() {
        Some((_, Reply::Rows(portions))) => portions[0].parcel.to_vec(),
        other => panic!("expected rows, found {other:?}"),
    }
}

#[wasm_bindgen_test]
fn one_handle_sees_the_storage_that_another_grew() {
    let [mut producer, mut consumer] = two_handles();
    for round in 0..3000 {
        let payload = vec![round as u8; if round % 1000 == 999 { round << 10 } else { 24 }];
        producer.submit(enqueue(payload.clone()));
        assert_eq!(producer.poll(), Ok(None));
        consumer.submit(Call::Dequeue(Want::Exactly(1)));
        assert!(dequeued(&mut consumer) == payload);
    }
}

#[wasm_bindgen_test]
async fn an_enqueue_wakes_a_waiting_dequeue() {
    let [mut producer, mut consumer] = two_handles();
    consumer.submit(Call::Dequeue(Want::Exactly(1)));
    let signal = consumer.poll().unwrap().expect("the queue is empty").0;
    let wait = Atomics::wait_async(consumer.memory().words(), SIGNAL, signal as i32).unwrap();
    producer.submit(enqueue(vec![7; 8]));
    producer.poll().unwrap();
    let woken =
        JsFuture::from(Reflect::get(&wait, &"value".into()).unwrap().dyn_into::<Promise>().unwrap()).await.unwrap();
    assert_eq!(woken, "ok");
    assert_eq!(dequeued(&mut consumer), [7; 8]);
}

#[wasm_bindgen_test]
fn simd_splitting_agrees_with_the_standard_library() {
    let texts: Vec<String> =
        (0..200).map(|len| "ab \tc\r\n  é語d ".chars().cycle().skip(len).take(len).collect()).collect();
    let expected: Strings = texts.iter().flat_map(|text| text.split_ascii_whitespace()).collect();
    assert!(whitespace::split(&texts.iter().collect()).strings().iter().eq(expected.iter()));
}
