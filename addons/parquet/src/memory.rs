//! Keeps the decoders from allocating whatever a file claims.
//!
//! They size many buffers by counts in the file, deep inside. So no one allocation may be far larger than the largest
//! run of bytes that has really been downloaded or inflated. A refusal panics, which the core reports as damage.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error;
use crate::error::Result;

/// The most that is held of one footer, row group, record batch, page or unseekable file.
pub const MAX_BYTES: u64 = 1 << 30;

/// There is one thread, so any ordering will do.
static ALLOWED_BYTES: AtomicUsize = AtomicUsize::new(256 << 20);

pub fn check_size(what: &str, bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(error!(ResourceExhausted, "{what} is over the limit of 1 GiB, at {bytes} bytes"));
    }
    Ok(())
}

/// Notes that this many bytes really exist.
pub fn witness(bytes: usize) {
    ALLOWED_BYTES.fetch_max(bytes.saturating_mul(4), Relaxed);
}

struct Wary;

#[inline]
fn admit(bytes: usize) {
    assert!(bytes <= ALLOWED_BYTES.load(Relaxed), "it claims a size far beyond its content");
}

// SAFETY: every call goes to `System` unchanged. A panic cannot unwind, since panics abort in WebAssembly.
unsafe impl GlobalAlloc for Wary {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        admit(layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        admit(layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, at: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        admit(bytes);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.realloc(at, layout, bytes) }
    }

    unsafe fn dealloc(&self, at: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(at, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Wary = Wary;
