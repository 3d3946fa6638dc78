//! An open input, as a stage holds it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use bytes::Bytes;

use super::{Host, Request};
use crate::error::Result;

/// A block, the end (`None`) or an error.
pub type Delivery = Result<Option<Bytes>>;

/// What the host has been given for a stream.
#[derive(Default)]
pub struct Inbox {
    pub delivery: RefCell<Option<Delivery>>,
    pub file_bytes: Cell<Option<u64>>,
}

/// One read is always under way, and dropping the stream closes it.
pub struct Stream {
    pub(super) host: Host,
    pub(super) id: u32,
    pub(super) input: u32,
    pub(super) inbox: Rc<Inbox>,
    pub(super) ended: bool,
}

impl Stream {
    /// `None` while the read is under way.
    pub fn poll(&mut self) -> Option<Delivery> {
        if self.ended {
            return Some(Ok(None));
        }
        let delivery = self.inbox.delivery.take()?;
        match delivery {
            Ok(Some(_)) => self.host.request(Request::Read { stream: self.id }),
            _ => self.ended = true,
        }
        Some(delivery.map_err(|error| error.in_input(self.input)))
    }

    /// The size of the whole input, if the first read has told it.
    pub fn file_bytes(&self) -> Option<u64> {
        self.inbox.file_bytes.get()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.host.close(self.id);
    }
}
