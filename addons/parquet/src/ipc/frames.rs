//! Cuts an Arrow stream into messages. Each is a marker, a length, a header of that length, and a body.

use millrace_kit::Bytes;

use crate::error::Result;
use crate::memory::check_size;
use crate::sniff::CONTINUATION;
use crate::source::Pipe;
use crate::{damaged, error};

pub enum Frame {
    /// A header and a body.
    Message(Bytes, Bytes),
    Waiting,
    End,
}

/// What is due next.
#[derive(Default)]
pub enum Frames {
    #[default]
    Prefix,
    Header(usize),
    Body(Bytes, usize),
    Nothing,
}

pub fn parse(header: &[u8]) -> Result<arrow_ipc::Message<'_>> {
    arrow_ipc::root_as_message(header).map_err(|_| damaged("a message's header cannot be read"))
}

fn length(what: &str, claimed: i64) -> Result<usize> {
    let bytes = u64::try_from(claimed).map_err(|_| damaged(format!("{what} has a negative size")))?;
    check_size(what, bytes).map(|()| bytes as usize)
}

impl Frames {
    pub fn next(&mut self, pipe: &mut Pipe) -> Result<Frame> {
        loop {
            let due = match *self {
                Self::Prefix => 8,
                Self::Header(len) | Self::Body(_, len) => len,
                Self::Nothing => 1,
            };
            let Some(bytes) = pipe.take(due) else {
                return match self {
                    _ if !pipe.has_ended => Ok(Frame::Waiting),
                    // The format lets a writer leave out the end marker.
                    Self::Prefix | Self::Nothing if pipe.len == 0 => Ok(Frame::End),
                    _ => Err(error!(DataLoss, "the Arrow stream is truncated: it ends inside a message")),
                };
            };
            *self = match (std::mem::take(self), bytes.strip_prefix(CONTINUATION)) {
                (Self::Prefix, Some([0, 0, 0, 0])) => Self::Nothing,
                (Self::Prefix, Some(&[a, b, c, d])) => {
                    Self::Header(length("a message's header", i32::from_le_bytes([a, b, c, d]).into())?)
                }
                (Self::Prefix, _) => return Err(damaged("a message does not start with its marker")),
                (Self::Header(_), _) => {
                    Self::Body(bytes.clone(), length("a record batch", parse(&bytes)?.bodyLength())?)
                }
                (Self::Body(header, _), _) => return Ok(Frame::Message(header, bytes)),
                (Self::Nothing, _) => return Err(damaged("it goes on after the stream's end marker")),
            };
        }
    }
}
