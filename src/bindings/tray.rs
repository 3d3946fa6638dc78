//! The tray: the one buffer through which bytes cross between JavaScript and Rust on a thread.
//!
//! JavaScript fills it and calls a function that takes it, or calls a function that fills it and reads it at once.

use std::cell::RefCell;

use wasm_bindgen::prelude::*;

thread_local! {
    static TRAY: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Makes the tray `len` bytes long, for JavaScript to fill after the first `keep`, and returns its address.
#[wasm_bindgen(js_name = trayResize)]
#[allow(clippy::uninit_vec)]
pub fn resize(len: usize, keep: usize) -> *mut u8 {
    TRAY.with_borrow_mut(|tray| {
        if len > tray.capacity() {
            tray.truncate(keep);
            tray.reserve(len - tray.len());
        }
        // SAFETY: the capacity is there, and WebAssembly memory has no undefined bytes.
        unsafe { tray.set_len(len) };
        tray.as_mut_ptr()
    })
}

#[wasm_bindgen(js_name = trayAddress)]
pub fn address() -> *const u8 {
    TRAY.with_borrow(|tray| tray.as_ptr())
}

#[wasm_bindgen(js_name = trayLength)]
pub fn length() -> usize {
    TRAY.with_borrow(Vec::len)
}

pub fn take() -> Vec<u8> {
    TRAY.take()
}

pub fn put(bytes: Vec<u8>) {
    TRAY.set(bytes);
}

pub fn with<T>(use_tray: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    TRAY.with_borrow_mut(use_tray)
}
