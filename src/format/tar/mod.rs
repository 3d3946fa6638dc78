//! WebDataset shards: tar files in which neighbouring members with one key, such as `7.jpg` and `7.cls`, are a sample.
//!
//! A member is copied once, straight to its column. One that no column reads is never held.

mod archive;

use std::mem::take;
use std::rc::Rc;

use borsh::BorshDeserialize;

use super::binary::split_front;
use super::sink::Target;
use super::{ColumnSpec, Framer, MAX_FILE_BYTES, Parser, Reader, file_too_large, framer};
use crate::column::{Chunk, Column, DType, Field, Origin, Strings, StringsBuilder, Type};
use crate::error::{Error, Result};
use crate::text::number;
use crate::{ensure, error};
use archive::{Archive, Event, File};

/// How much of a sample's list of extensions is kept.
const LISTED_BYTES: usize = 1 << 12;

/// Each column's `from` has its extensions in lower case, the preferred first. With no columns, `key` instead lists
/// the sample's extensions, with slashes between.
pub fn reader(columns: &[ColumnSpec], skips: bool) -> Result<Reader> {
    let (targets, mut fields) = (Rc::new(Target::all(columns)?), vec![Field::new("key", Type::scalar(DType::String))]);
    for Target { spec, dims, .. } in targets.iter() {
        ensure!(dims.is_empty(), "a member is one value, so its column has no shape");
        fields.push(spec.field.clone());
    }
    let parser = skips.then(|| -> Parser {
        Rc::new(|framed| {
            let (errors, fields) = framed.split_last().expect("the errors are a column");
            match errors.strings().iter().enumerate().find(|(_, error)| !error.is_empty()) {
                Some((row, error)) => Err(Error::try_from_slice(error).expect("the framer wrote it").at_index(row)),
                None => Ok(fields.to_vec()),
            }
        })
    });
    let framer = framer(move |input, _| Samples {
        input,
        skips,
        slots: vec![Slot::default(); targets.len()],
        targets: targets.clone(),
        ..Samples::default()
    });
    Ok(Reader { fields, framer, parser, is_plain: None })
}

/// The key and the extension, split at the first dot of the file's name. Hidden files, such as macOS's `._7.jpg`,
/// and metadata under a name like `__this__` belong to no sample.
fn split_path(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let (top, name) = (path.split(|&byte| byte == b'/').next()?, path.rsplit(|&byte| byte == b'/').next()?);
    let dot = path.len() - name.len() + memchr::memchr(b'.', name).filter(|&dot| dot > 0)?;
    let is_metadata = (top.starts_with(b"__") && top.ends_with(b"__")) || name == b"Thumbs.db";
    (!is_metadata).then(|| (&path[..dot], &path[dot + 1..]))
}

/// A column's values. Those of the sample in progress follow the finished ones.
#[derive(Clone, Default)]
struct Slot {
    values: StringsBuilder,
    finished_bytes: usize,
    /// The member that it has of this sample: the rank of its extension, and its path.
    member: Option<(usize, String)>,
    is_receiving: bool,
}

impl Slot {
    /// Turns the member's bytes into a value.
    fn convert(&mut self, target: &Target, extensions: &[u8]) -> Result<()> {
        let (bytes, start, dtype) = (&mut self.values.bytes, self.finished_bytes, target.dtype);
        let Some((_, path)) = self.member.as_ref().filter(|_| !target.is_null(bytes[start..].trim_ascii())) else {
            bytes.truncate(start);
            match &target.default {
                Some(Column::Strings(text)) => bytes.extend_from_slice(text.get(0)),
                Some(number) => bytes.extend_from_slice(number.values()),
                None if self.member.is_some() => return Err(target.missing()),
                None => {
                    let found = String::from_utf8_lossy(extensions);
                    let hint = "Name other extensions in `from`, or give the column a `default`";
                    return Err(error!(InvalidArgument, "the sample has no such member, only {found}. {hint}"));
                }
            }
            return Ok(());
        };
        if !dtype.is_text() {
            let bits = number::parse(&bytes[start..], dtype, true).map_err(|error| error.during(path))?;
            bytes.truncate(start);
            bytes.extend_from_slice(&bits.to_le_bytes()[..dtype.width()]);
        }
        let is_valid = dtype != DType::String || simdutf8::basic::from_utf8(&bytes[start..]).is_ok();
        ensure!(is_valid, "{path}: this is not valid UTF-8; read it as 'bytes'");
        Ok(())
    }

    fn take_finished(&mut self, dtype: DType) -> Column {
        let bytes = split_front(&mut self.values.bytes, take(&mut self.finished_bytes));
        let spans = take(&mut self.values.spans).into();
        if dtype.is_text() { Column::Strings(Strings { spans, bytes }) } else { Column::from_bytes(dtype, bytes) }
    }
}

#[derive(Default)]
struct Samples {
    input: u32,
    /// A bad sample then becomes a row with an error, for the parser to raise.
    skips: bool,
    targets: Rc<Vec<Target>>,
    archive: Archive,
    /// The samples finished, and where in the archive the next starts.
    position: u64,
    start: u64,
    /// Of the sample in progress.
    key: Option<Vec<u8>>,
    extensions: Vec<u8>,
    error: Option<Error>,
    /// The rows that have not been emitted.
    slots: Vec<Slot>,
    keys: StringsBuilder,
    names: StringsBuilder,
    errors: StringsBuilder,
}

impl Samples {
    fn walk(&mut self, mut block: &[u8]) -> Result<()> {
        while let Some(event) = self.archive.next(&mut block)? {
            match event {
                Event::File(file) => self.begin_member(&file)?,
                Event::Data(data) => {
                    let receiving = self.slots.iter_mut().filter(|slot| slot.is_receiving);
                    receiving.for_each(|slot| slot.values.bytes.extend_from_slice(data));
                }
                Event::End => self.end_sample()?,
            }
        }
        Ok(())
    }

    fn begin_member(&mut self, file: &File) -> Result<()> {
        self.slots.iter_mut().for_each(|slot| slot.is_receiving = false);
        let Some((key, extension)) = split_path(&file.path) else { return Ok(()) };
        if self.key.as_deref() != Some(key) {
            self.end_sample()?;
            self.key = Some(key.to_vec());
        }
        if self.extensions.len() < LISTED_BYTES {
            self.extensions.extend_from_slice(if self.extensions.is_empty() { b"" } else { b"/" });
            self.extensions.extend_from_slice(extension);
        }
        for (slot, target) in self.slots.iter_mut().zip(self.targets.iter()) {
            let rank = target.spec.from.iter().position(|from| from.as_bytes().eq_ignore_ascii_case(extension));
            let held = slot.member.as_ref().map_or(usize::MAX, |member| member.0);
            let Some(rank) = rank.filter(|&rank| rank <= held) else { continue };
            let path = String::from_utf8_lossy(&file.path).into_owned();
            let error = match file {
                _ if rank == held => error!(InvalidArgument, "the sample has this member twice"),
                File { is_elsewhere: true, .. } => {
                    error!(Unimplemented, "this is a link or a sparse file; try tar's -h and --hard-dereference")
                }
                _ if file.bytes > MAX_FILE_BYTES && !self.skips => return Err(file_too_large().during(&path)),
                _ if file.bytes > MAX_FILE_BYTES => file_too_large(),
                _ => {
                    slot.values.bytes.truncate(slot.finished_bytes);
                    (slot.member, slot.is_receiving) = (Some((rank, path)), true);
                    continue;
                }
            };
            self.error.get_or_insert(target.blame(error.during(&path)));
        }
        Ok(())
    }

    fn end_sample(&mut self) -> Result<()> {
        let Some(key) = self.key.take() else {
            self.start = self.archive.start;
            return Ok(());
        };
        let (extensions, mut error, mut name) = (take(&mut self.extensions), self.error.take(), String::new());
        let key = String::from_utf8_lossy(if self.slots.is_empty() { &extensions } else { &key });
        for (slot, target) in self.slots.iter_mut().zip(self.targets.iter()) {
            if let Err(cause) = slot.convert(target, &extensions) {
                error.get_or_insert(target.blame(if slot.member.is_some() { cause } else { cause.during(&key) }));
                slot.values.bytes.resize(slot.finished_bytes + target.dtype.width(), 0);
            }
            // Numbers have been read by now, so a later error is about one of the other members.
            if let Some((_, path)) = slot.member.take().filter(|_| target.dtype.is_text()) {
                name.push_str(if name.is_empty() { "" } else { " or " });
                name.push_str(&path);
            }
        }
        match error {
            Some(error) if !self.skips => return Err(error),
            Some(error) => self.errors.push(&borsh::to_vec(&error.in_input(self.input)).expect("it is plain data")),
            None => self.errors.push(b""),
        }
        for Slot { values, finished_bytes, .. } in &mut self.slots {
            values.spans.push([*finished_bytes as u32, values.bytes.len() as u32]);
            *finished_bytes = values.bytes.len();
        }
        self.keys.push(key.as_bytes());
        self.names.push(if name.is_empty() { key.as_bytes() } else { name.as_bytes() });
        (self.position, self.start) = (self.position + 1, self.archive.start);
        Ok(())
    }

    fn take_rows(&mut self) -> Chunk {
        let (rows, column) =
            (self.keys.spans.len(), |texts: &mut _| take::<StringsBuilder>(texts).into_column(DType::String));
        let mut fields = vec![column(&mut self.keys)];
        for (slot, target) in self.slots.iter_mut().zip(self.targets.iter()) {
            fields.push(slot.take_finished(target.dtype));
        }
        fields.push(column(&mut self.errors));
        fields.pop_if(|_| !self.skips);
        let origins = Origin::column(self.input, self.position - rows as u64..self.position);
        Chunk { rows, fields, origins: vec![Origin::named(origins, column(&mut self.names))] }
    }
}

impl Framer for Samples {
    fn feed(&mut self, block: Option<&[u8]>, out: &mut Vec<Chunk>) -> Result<()> {
        let walked = match block {
            Some(block) => self.walk(block),
            None => self.archive.finish(),
        };
        if !self.keys.spans.is_empty() {
            out.push(self.take_rows());
        }
        walked.map_err(|error| error.at(self.position))
    }

    fn position(&self) -> u64 {
        self.position
    }

    fn held_bytes(&self) -> Option<usize> {
        (self.archive.offset - self.start).try_into().ok()
    }

    fn jump(&mut self, position: u64) {
        self.position = position;
    }
}
