//! What the fuzz targets share: an input is four bytes of options, then a file.

use std::fmt::Debug;

use millrace::column::{Chunk, Column, DType, Field, Kind, Origin, Scalar, Type};
use millrace::error::Error;
use millrace::format::array::{ArrayFormat, ArrayKind, Header};
use millrace::format::{ColumnSpec, Format, Reader};
use millrace::stage::Step;

pub struct Case<'a> {
    pub file: &'a [u8],
    block_bytes: usize,
    options: usize,
}

impl<'a> Case<'a> {
    /// The options `0000` pick the first of every choice, so a seed can be plain text.
    pub fn new(input: &'a [u8]) -> Option<Self> {
        let (head, file) = input.split_first_chunk()?;
        let [block, a, b, c] = head.map(|byte| usize::from(byte ^ b'0'));
        Some(Self { file, block_bytes: 1 + block, options: a | b << 8 | c << 16 })
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        let choice = choices[self.options % choices.len()].clone();
        self.options /= choices.len();
        choice
    }

    pub fn flag(&mut self) -> bool {
        self.pick(&[false, true])
    }

    /// Panics unless `file` gives the same rows, positions and errors whole and in blocks.
    pub fn check(&mut self, format: &Format, file: &[u8]) {
        let Ok(reader) = format.compile(self.flag()) else { return };
        assert_same(&read(&reader, file, file.len().max(1)), &read(&reader, file, self.block_bytes));
    }

    /// Reads the file as the type in its header, or cast to another dtype.
    pub fn check_array(&mut self, kind: ArrayKind) {
        let header = Header::read(kind, self.file).ok().flatten();
        let own = header.map_or(Type::scalar(DType::Uint8), |header| header.row_type().unwrap());
        let ty = if self.flag() { own.with_dtype(self.pick(&DType::ALL)) } else { own };
        let checksums = self.pick(&[vec![], vec![0]]);
        self.check(&Format::Array(ArrayFormat { kind, field: Field::new("x", ty), checksums }), self.file);
    }

    /// A column at a dotted path. It may have a default, and a text that stands for it.
    pub fn column(&mut self, path: &str, dtype: DType, dims: &[Option<u32>]) -> ColumnSpec {
        let kind = if dims.iter().skip(1).any(Option::is_none) { Kind::Ragged } else { Kind::Dense };
        let is_required = self.flag();
        ColumnSpec {
            field: Field::new(path, Type { dtype, kind, shape: Some(dims.to_vec()) }),
            from: path.split('.').map(String::from).collect(),
            index: None,
            default: (!is_required).then(|| vec![Scalar::zero(dtype)]),
            null_values: if is_required { Vec::new() } else { vec!["NA".into()] },
            sequence: false,
        }
    }
}

/// Frames records with valid checksums, which mutation alone would not find.
pub fn tfrecords<'a>(records: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let checksum = |bytes: &[u8]| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes();
    let mut file = Vec::new();
    for record in records {
        let len = (record.len() as u64).to_le_bytes();
        file.extend([&len[..], &checksum(&len), record, &checksum(record)].concat());
    }
    file
}

fn assert_same<T: PartialEq + Debug>(whole: &[T], cut: &[T]) {
    for at in 0..whole.len().max(cut.len()) {
        assert_eq!(whole.get(at), cut.get(at), "item {at} depends on where the file is cut");
    }
}

/// A row's position and its values as bytes, or an error.
type Item = Result<(u64, Vec<u8>), Error>;

/// Goes on past bad records, up to the end or the framer's error.
fn read(reader: &Reader, file: &[u8], block_bytes: usize) -> Vec<Item> {
    let (mut framer, mut chunks, mut items) = ((reader.framer)(0, 0), Vec::new(), Vec::new());
    let framed = file.chunks(block_bytes).map(Some).chain([None]).try_for_each(|block| framer.feed(block, &mut chunks));
    let step = reader.parser.clone().map(Step::parse);
    for mut chunk in chunks {
        while chunk.rows > 0 {
            let (parsed, error) =
                step.as_ref().map_or_else(|| (chunk.clone(), None), |step| step.run(chunk.clone(), Default::default()));
            items.extend((0..parsed.rows).map(|row| Ok(encode_row(&parsed, &reader.fields, row))));
            chunk.split_to(parsed.rows + usize::from(error.is_some()));
            items.extend(error.map(Err));
        }
    }
    items.extend(framed.err().map(Err));
    items
}

fn encode_row(chunk: &Chunk, fields: &[Field], row: usize) -> (u64, Vec<u8>) {
    assert_eq!(chunk.fields.len(), fields.len());
    let mut out = Vec::new();
    for (column, field) in chunk.fields.iter().zip(fields) {
        assert_eq!(column.len(), chunk.rows);
        encode(column, field.ty.dtype, row, &mut out);
    }
    (Origin(chunk.origins[0].values()[row]).position(), out)
}

/// Also checks that the column keeps its invariants and has the declared dtype.
fn encode(column: &Column, declared: DType, row: usize, out: &mut Vec<u8>) {
    match column {
        Column::Numbers { dtype, data } => {
            assert_eq!(*dtype, declared);
            out.extend_from_slice(&data[row * dtype.width()..][..dtype.width()]);
        }
        Column::Strings(strings) => {
            let text = strings.get(row);
            assert!(declared == DType::Bytes || (declared == DType::String && str::from_utf8(text).is_ok()));
            out.extend_from_slice(&text.len().to_le_bytes());
            out.extend_from_slice(text);
        }
        _ => {
            assert_eq!(column.item_range(0..column.len()), 0..column.inner().len());
            out.extend_from_slice(&column.row(row).len().to_le_bytes());
            column.row(row).for_each(|item| encode(column.inner(), declared, item, out));
        }
    }
}
