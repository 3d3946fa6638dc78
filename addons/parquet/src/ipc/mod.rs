//! Arrow IPC. A file is read by its footer, since its dictionaries may come last; a stream, from front to back.

mod decoder;
mod frames;

use arrow_schema::Fields;
use millrace_kit::Bytes;

use crate::damaged;
use crate::error::Result;
use crate::scan::{Format, Next, Opener, Table};
use crate::schema::Route;
use crate::sniff::{ARROW_FILE, CONTINUATION, HEAD_BYTES, refuse};
use crate::source::Source;
use crate::windows::{Piece, Windows};
use decoder::Decoder;
use frames::{Frame, Frames};

#[derive(Default)]
pub enum ArrowOpener {
    #[default]
    Start,
    Footer(Piece),
    /// The pipe is at the first byte of something that has no footer.
    Head,
    Schema(Frames),
}

impl Opener for ArrowOpener {
    fn poll(&mut self, source: &mut Source) -> Result<Option<Box<dyn Table>>> {
        let pipe = &mut source.pipe;
        *self = match self {
            Self::Start if source.size.is_none() && !ARROW_FILE.starts_with(&pipe.peek(ARROW_FILE.len())) => Self::Head,
            Self::Start => {
                let Some((tail, size)) = source.tail()? else { return Ok(None) };
                if let Some(&len) = tail.strip_suffix(ARROW_FILE).and_then(|rest| rest.last_chunk()) {
                    let start = (size - 10).checked_sub(u32::from_le_bytes(len).into());
                    let start = start.ok_or_else(|| damaged("its footer claims to be longer than the file"))?;
                    Self::Footer(Piece::new("the footer", start..size - 10))
                } else {
                    source.rewind();
                    Self::Head
                }
            }
            Self::Footer(piece) => return piece.poll(source)?.map(|footer| open_file(&footer)).transpose(),
            Self::Head if pipe.peek(CONTINUATION.len()) == CONTINUATION => Self::Schema(Frames::default()),
            Self::Head if pipe.has_ended || pipe.len >= HEAD_BYTES => {
                return Err(refuse(&pipe.peek(HEAD_BYTES), Format::Arrow));
            }
            Self::Head => return Ok(None),
            Self::Schema(frames) => {
                let header = match frames.next(pipe)? {
                    Frame::Waiting => return Ok(None),
                    Frame::Message(header, _) => header,
                    Frame::End => Bytes::new(),
                };
                let decoder = Decoder::new(frames::parse(&header)?.header_as_schema())?;
                return Ok(Some(Box::new(Arrow { decoder, messages: Messages::Stream(Frames::default()) })));
            }
        };
        self.poll(source)
    }
}

fn open_file(footer: &[u8]) -> Result<Box<dyn Table>> {
    let footer = arrow_ipc::root_as_footer(footer).map_err(|_| damaged("its footer cannot be read"))?;
    let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    let unit = |block: &arrow_ipc::Block| {
        let start = u64::try_from(block.offset()).ok()?;
        let body = start + u64::try_from(block.metaDataLength()).ok()?;
        Some(((), vec![start..body, body..body.checked_add(block.bodyLength().try_into().ok()?)?]))
    };
    let units = blocks.map(unit).collect::<Option<Vec<_>>>();
    let units = units.ok_or_else(|| damaged("a record batch has a negative offset or size"))?;
    let messages = Messages::File { count: units.len(), done: 0, blocks: Windows::new("a record batch", units) };
    Ok(Box::new(Arrow { decoder: Decoder::new(footer.schema())?, messages }))
}

enum Messages {
    File { blocks: Windows<()>, done: usize, count: usize },
    Stream(Frames),
}

struct Arrow {
    decoder: Decoder,
    messages: Messages,
}

impl Table for Arrow {
    fn fields(&self) -> &Fields {
        self.decoder.fields()
    }

    fn choose(&mut self, routes: &[Route], first_row: u64) -> Result<u64> {
        self.decoder.choose(routes.iter().map(|route| route.root).collect(), first_row);
        Ok(first_row)
    }

    fn next(&mut self, source: &mut Source) -> Result<Next> {
        let frame = match &mut self.messages {
            Messages::Stream(frames) => frames.next(&mut source.pipe)?,
            Messages::File { blocks, done, .. } => match blocks.next(source)? {
                Some(((), parts)) => {
                    *done += 1;
                    let prefix = if parts[0].starts_with(CONTINUATION) { 8 } else { 4 };
                    Frame::Message(parts[0].slice(prefix.min(parts[0].len())..), parts[1].clone())
                }
                None if blocks.is_spent() => Frame::End,
                None => Frame::Waiting,
            },
        };
        Ok(match frame {
            Frame::Message(header, body) => {
                self.decoder.decode(frames::parse(&header)?, body)?.map_or(Next::Again, Next::Rows)
            }
            Frame::Waiting => Next::Waiting,
            Frame::End => Next::End,
        })
    }

    fn share(&self, source: &Source) -> Option<f64> {
        match self.messages {
            Messages::File { done, count, .. } => Some(done as f64 / count as f64),
            Messages::Stream(_) => source.size.map(|size| source.pipe.taken as f64 / size as f64),
        }
    }
}
