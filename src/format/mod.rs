//! File formats. Each takes bytes cut anywhere and gives the same rows.
//!
//! A [`Framer`] runs on the lead and only finds where records end. A [`Parser`] is stateless, so any worker can
//! run it on the records, and so can an expression.

pub mod array;
mod binary;
mod crc;
pub mod csv;
mod decompress;
mod example;
mod excerpts;
mod html;
mod json;
mod libsvm;
mod lines;
mod sink;
mod tar;
mod tfrecord;
pub mod zip;
mod zstd;

use std::rc::Rc;

use serde::Deserialize;

use crate::addon::Job;
use crate::column::{Chunk, Column, DType, Field, Type};
use crate::error;
use crate::error::{Error, Fault, Result};
pub use decompress::{Compression, Decompressor};
pub use html::HtmlGuard;
use lines::Lines;
pub use sink::ColumnSpec;

/// The most bytes that one line or record may have.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

/// How much of a file is handled at once. It is small enough to stay in the processor's cache.
pub const BLOCK_BYTES: usize = 256 << 10;

/// The most bytes in a file that is read whole.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

pub fn file_too_large() -> Error {
    error!(ResourceExhausted, "a file that is read whole may have at most 256 MiB")
}

fn too_long(what: &str) -> Error {
    error!(ResourceExhausted, "the {what} is longer than 64 MiB")
}

/// Cuts one file into records.
pub trait Framer {
    /// Takes the file's next bytes, or `None` at its end. The rows before an error are in `out`.
    fn feed(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()>;

    /// The line or record being read, from zero.
    fn position(&self) -> u64;

    /// How many of the bytes fed belong to [`Self::position`] or later, if it could [`Self::jump`] there.
    fn held_bytes(&self) -> Option<usize> {
        None
    }

    /// Forgets what it holds: the next bytes fed are those of `position`. It has first been fed as much of the
    /// file's start as it took for `held_bytes` to give an answer.
    fn jump(&mut self, _position: u64) {}
}

/// Turns text in another encoding into UTF-8.
pub trait Transcoder {
    /// Takes the next bytes, or `None` at the end. Gives `None` if they are not valid.
    fn feed(&mut self, block: Option<&[u8]>) -> Option<Vec<u8>>;
}

/// Makes fields of records, which are the first column. A fault has the index of a record.
pub type Parser = Rc<dyn Fn(&[Column]) -> Result<Vec<Column>, Fault>>;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Parsing {
    Csv(Vec<ColumnSpec>, csv::CsvOptions),
    Json(Vec<ColumnSpec>),
    Example(Vec<ColumnSpec>),
    Libsvm { qid: bool },
}

impl Parsing {
    pub fn compile(&self) -> Result<(Vec<Field>, Parser)> {
        let (columns, parser) = match self {
            Self::Csv(columns, options) => (columns, csv::parser(columns, options)?),
            Self::Json(columns) => (columns, json::parser(columns)?),
            Self::Example(columns) => (columns, example::parser(columns)?),
            Self::Libsvm { qid } => return Ok(libsvm::parser(*qid)),
        };
        crate::ensure!(!columns.is_empty(), "there are no columns");
        Ok((columns.iter().map(|column| column.field.clone()).collect(), parser))
    }

    pub fn is_text(&self) -> bool {
        !matches!(self, Self::Example(_))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub enum Format {
    Lines {
        field: String,
    },
    /// Lines, CSV records or TFRecords, as the parsing has them.
    Parsed(Parsing),
    TfRecords,
    FixedLength {
        record_bytes: u32,
        header_bytes: u32,
        footer_bytes: u32,
    },
    Array(array::ArrayFormat),
    /// The samples of a WebDataset shard.
    Tar(Vec<ColumnSpec>),
    /// With each file's name.
    Whole(Vec<String>),
    /// The bytes as they come, for looking at a file's head.
    Blocks,
    /// Read by an add-on, into rows of these fields.
    AddOn(Job, Vec<Field>),
}

/// Makes the framer of one input, given its number in the run and its place among the reader's.
pub type NewFramer = Rc<dyn Fn(u32, usize) -> Box<dyn Framer>>;

pub struct Reader {
    pub fields: Vec<Field>,
    pub framer: NewFramer,
    pub parser: Option<Parser>,
    /// Knows the format by its first 12 bytes, where those could be mistaken for a compressed file's.
    pub is_plain: Option<fn(&[u8; 12]) -> bool>,
}

fn framer<F: Framer + 'static>(new: impl Fn(u32, usize) -> F + 'static) -> NewFramer {
    Rc::new(move |input, place| Box::new(new(input, place)))
}

impl Format {
    /// If it `skips`, whatever can be wrong with one record is left for the parser to find.
    pub fn compile(&self, skips: bool) -> Result<Reader> {
        let one = |name: &str, dtype| vec![Field::new(name, Type::scalar(dtype))];
        let plain = |fields, framer| Reader { fields, framer, parser: None, is_plain: None };
        let tfrecords = |fields, parse: Parser| Reader {
            parser: Some(Rc::new(move |framed| parse(&[tfrecord::unwrap(&framed[0])?]))),
            is_plain: Some(tfrecord::is_header),
            ..plain(fields, framer(|input, _| tfrecord::Records::new(input)))
        };
        let texts = |fields, framer, parse: Parser| Reader {
            parser: Some(Rc::new(move |framed| lines::check_utf8(framed[0].strings()).and_then(|()| parse(framed)))),
            ..plain(fields, framer)
        };
        let as_they_are: Parser = Rc::new(|columns| Ok(columns.to_vec()));
        Ok(match self.clone() {
            Self::Lines { field } if skips => {
                texts(one(&field, DType::String), framer(|input, _| Lines::unchecked(input, |_| false)), as_they_are)
            }
            Self::Lines { field } => plain(one(&field, DType::String), framer(|input, _| Lines::new(input))),
            Self::TfRecords => tfrecords(one("record", DType::Bytes), as_they_are),
            Self::Parsed(parsing) => {
                let (fields, parse) = parsing.compile()?;
                match parsing {
                    Parsing::Example(_) => tfrecords(fields, parse),
                    Parsing::Csv(columns, options) => {
                        let setup = Rc::new((columns, options));
                        texts(fields, framer(move |input, _| csv::Records::new(input, setup.clone())), parse)
                    }
                    Parsing::Json(_) => {
                        texts(fields, framer(|input, _| Lines::unchecked(input, lines::is_blank)), parse)
                    }
                    Parsing::Libsvm { .. } => {
                        texts(fields, framer(|input, _| Lines::unchecked(input, libsvm::has_no_data)), parse)
                    }
                }
            }
            Self::FixedLength { record_bytes, header_bytes, footer_bytes } => {
                let sizes = [record_bytes, header_bytes, footer_bytes].map(|bytes| bytes as usize);
                crate::ensure!(
                    record_bytes > 0 && sizes[0].max(sizes[2]) <= MAX_RECORD_BYTES,
                    "a record or footer has from 1 byte to 64 MiB"
                );
                plain(one("record", DType::Bytes), framer(move |input, _| binary::FixedLength::new(input, sizes)))
            }
            Self::Array(format) => {
                let format = Rc::new(format);
                plain(
                    vec![format.field.clone()],
                    framer(move |input, place| array::Rows::new(input, format.clone(), place)),
                )
            }
            Self::Tar(columns) => tar::reader(&columns, skips)?,
            Self::Whole(names) => plain(
                [one("name", DType::String), one("bytes", DType::Bytes)].concat(),
                framer(move |input, place| binary::Whole::new(input, &names[place])),
            ),
            Self::Blocks => plain(one("bytes", DType::Bytes), framer(|input, _| binary::Blocks(input))),
            Self::AddOn(_, fields) => plain(fields, framer(|input, _| binary::Blocks(input))),
        })
    }
}
