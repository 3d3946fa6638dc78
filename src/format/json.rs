//! Takes the declared columns out of JSON records, and skips the rest without building it.
//!
//! The columns' paths form a tree. An array on the way to a column is one of the column's axes, unless the path
//! picks an item of it by number.

use std::rc::Rc;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use super::Parser;
use super::sink::{ColumnSpec, Sink, Target};
use crate::column::numbers::limits;
use crate::column::{Column, DType, Strings};
use crate::error::{Error, Fault, Result, quoted};
use crate::text::number::{self, Plain, with_window};
use crate::{ensure, error};

#[derive(Default)]
struct Node {
    key: String,
    children: Vec<Node>,
    /// The columns at or below this node. A node without children has exactly one.
    columns: Vec<usize>,
    /// Its number among all nodes.
    id: usize,
    picks_items: bool,
}

impl Node {
    fn add(&mut self, path: &[String], column: usize, nodes: &mut usize) -> Result<()> {
        let is_taken = !self.columns.is_empty() && (self.children.is_empty() || path.is_empty());
        ensure!(!is_taken, "another column reads this value or a part of it; copy the field with `map`");
        self.columns.push(column);
        let Some((key, rest)) = path.split_first() else { return Ok(()) };
        self.picks_items |= key.parse::<u32>().is_ok();
        let index = self.children.iter().position(|child| child.key == *key).unwrap_or_else(|| {
            *nodes += 1;
            self.children.push(Node { key: key.clone(), id: *nodes, ..Node::default() });
            self.children.len() - 1
        });
        self.children[index].add(rest, column, nodes)
    }

    /// Records mostly list their keys in one order, so the search starts after the last key found.
    #[inline]
    fn find(&self, key: &str, next: &mut usize) -> Option<&Node> {
        let is_it = |&index: &usize| self.children[index].key == key;
        let index = (*next..self.children.len()).find(is_it).or_else(|| (0..*next).find(is_it))?;
        *next = index + 1;
        Some(&self.children[index])
    }
}

impl From<JiterError> for Error {
    #[cold]
    fn from(JiterError { error_type, index }: JiterError) -> Self {
        match error_type {
            JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                error!(ResourceExhausted, "the JSON is nested over 200 deep")
            }
            JiterErrorType::JsonError(JsonErrorType::EofWhileParsingObject) => error!(
                InvalidArgument,
                "the line ends inside an object: it is truncated, or this is indented JSON rather than JSON Lines"
            ),
            cause => error!(InvalidArgument, "this is not one JSON value: {cause} at byte {}", index + 1),
        }
    }
}

#[cold]
fn unexpected(wanted: &str, found: Peek) -> Error {
    let found = match found {
        Peek::Object => "an object",
        Peek::Array => "a list; if it is meant, give the column a `shape`",
        Peek::String => "a string",
        Peek::True | Peek::False => "a boolean",
        other if other.is_num() => "a number",
        _ => "something that is not JSON",
    };
    error!(InvalidArgument, "expected {wanted}, found {found}")
}

struct Walk<'a> {
    /// The buffer that holds all the records.
    bytes: &'a [u8],
    sinks: Vec<Sink<'a>>,
    /// For each node: the last object in which it was seen.
    seen_in: Vec<u32>,
    objects: u32,
    /// Where the record ends in `bytes`, if lists of plain numbers may be read without `jiter`. That restarts its
    /// count of bytes, so a bad record is read again without.
    shortcut_end: Option<usize>,
    numbers: Vec<u64>,
}

/// Reads the list at `at` if it has only plain numbers that fit the dtype. Returns its end.
#[inline(never)]
fn plain_list(bytes: &[u8], mut at: usize, end: usize, dtype: DType, out: &mut Vec<u64>) -> Option<usize> {
    let range = limits(dtype);
    out.clear();
    loop {
        at += 1 + usize::from(*bytes[..end].get(at + 1)? == b' ');
        let (plain, is_json) = with_window(bytes, at, |window| {
            let plain = Plain::read(window, (end - at) as u32, b'.')?;
            let sign = usize::from(plain.negative);
            let has_leading_zero = window[sign] == b'0' && window[sign + 1].is_ascii_digit();
            Some((plain, !has_leading_zero && window[(plain.len as usize - 1) & 31] != b'.'))
        })?;
        out.push(plain.to_bits(dtype, range).filter(|_| is_json)?);
        at += plain.len as usize;
        match bytes[..end].get(at)? {
            b',' => {}
            b']' => return Some(at + 1),
            _ => return None,
        }
    }
}

impl<'a> Walk<'a> {
    /// Reads the list that `json` is at, if it is a column's innermost and plain. Returns its length.
    fn shortcut(&mut self, json: &mut Jiter<'a>, node: &Node, axis: usize) -> Option<usize> {
        let (end, sink) = (self.shortcut_end?, &mut self.sinks[node.columns[0]]);
        let Target { dtype, dims, spec, .. } = sink.target;
        if !node.children.is_empty() || axis + 1 != dims.len() || dtype.is_text() || !spec.null_values.is_empty() {
            return None;
        }
        let at = json.slice_to_current(json.current_index()).as_ptr().addr() - self.bytes.as_ptr().addr();
        let after = plain_list(self.bytes, at, end, *dtype, &mut self.numbers)?;
        sink.push_all_bits(&self.numbers);
        let tape = std::mem::replace(json, Jiter::new(&[])).into_tape();
        *json = Jiter::with_tape(&self.bytes[after..end], tape).with_allow_inf_nan();
        Some(self.numbers.len())
    }

    /// Reads the value at `node`, inside `axis` lists.
    fn value(&mut self, json: &mut Jiter<'a>, peek: Peek, node: &Node, axis: usize) -> Result<()> {
        let first = self.sinks[node.columns[0]].target;
        let has_axis = |&column: &usize| axis < self.sinks[column].target.dims.len();
        match peek {
            Peek::Null => json.known_null().map_err(Error::from).and_then(|()| self.missing(node, axis)),
            Peek::Object | Peek::Array if node.picks_items => self.members(json, peek, node, axis),
            Peek::Object if !node.children.is_empty() => self.members(json, peek, node, axis),
            Peek::Array if node.columns.iter().all(has_axis) => {
                let (mut item, mut len) = match self.shortcut(json, node, axis) {
                    Some(len) => (None, len),
                    None => (json.known_array()?, 0),
                };
                while let Some(peek) = item {
                    self.value(json, peek, node, axis + 1)?;
                    (item, len) = (json.array_step()?, len + 1);
                }
                node.columns.iter().try_for_each(|&column| {
                    self.sinks[column].end_list(axis, len).map_err(|error| self.sinks[column].target.blame(error))
                })
            }
            _ if !node.children.is_empty() => Err(first.blame(unexpected("an object", peek))),
            _ if axis < first.dims.len() => Err(first.blame(unexpected("a list", peek))),
            _ => scalar(json, peek, &mut self.sinks[node.columns[0]], self.bytes).map_err(|error| first.blame(error)),
        }
    }

    fn missing(&mut self, node: &Node, axis: usize) -> Result<()> {
        node.columns.iter().try_for_each(|&column| self.sinks[column].push_missing(axis))
    }

    #[inline(never)]
    fn members(&mut self, json: &mut Jiter<'a>, peek: Peek, node: &Node, axis: usize) -> Result<()> {
        self.objects += 1;
        let (object, mut next, mut position) = (self.objects, 0, 0u32);
        loop {
            let member = match (peek, position) {
                (Peek::Object, 0) => json.known_object()?.map(|key| node.find(key, &mut next)),
                (Peek::Object, _) => json.next_key()?.map(|key| node.find(key, &mut next)),
                (_, 0) => json.known_array()?.map(|_| node.find("0", &mut next)),
                _ => json.array_step()?.map(|_| node.find(&position.to_string(), &mut next)),
            };
            match member {
                None => break,
                Some(None) => json.next_skip()?,
                Some(Some(child)) => {
                    ensure!(
                        std::mem::replace(&mut self.seen_in[child.id], object) != object,
                        "the key {} comes twice",
                        quoted(child.key.as_bytes())
                    );
                    let peek = json.peek()?;
                    self.value(json, peek, child, axis)?;
                }
            }
            position += 1;
        }
        for child in &node.children {
            if self.seen_in[child.id] != object {
                self.missing(child, axis)?;
            }
        }
        Ok(())
    }
}

/// A number may be given as text, as exports often do, and an id that is a number may be read as text.
#[inline(never)]
fn scalar(json: &mut Jiter, peek: Peek, sink: &mut Sink, bytes: &[u8]) -> Result<()> {
    let target = sink.target;
    let text = match peek {
        Peek::String => json.known_str()?.as_bytes(),
        Peek::True | Peek::False => json.known_bool(peek).map(|flag| if flag { &b"true"[..] } else { b"false" })?,
        _ if peek.is_num() => json.known_number_bytes(peek)?,
        _ => return Err(unexpected(&format!("one {}", target.dtype), peek)),
    };
    if target.is_null(text) {
        return sink.push_missing(target.dims.len());
    }
    if target.dtype.is_text() {
        sink.push_text(text);
        return Ok(());
    }
    // A number lies in the buffer, where reading past its end saves a copy.
    let plain = peek.is_num().then(|| {
        with_window(bytes, text.as_ptr().addr().wrapping_sub(bytes.as_ptr().addr()), |window| {
            Plain::read(window, text.len() as u32, b'.')
        })
    });
    let plain = plain.flatten().filter(|plain| plain.len as usize == text.len());
    let bits = match (plain.and_then(|plain| plain.to_bits(target.dtype, limits(target.dtype))), peek) {
        (Some(bits), _) => bits,
        (None, Peek::True | Peek::False) if target.dtype != DType::Bool => {
            number::parse(if peek == Peek::True { b"1" } else { b"0" }, target.dtype, false)?
        }
        _ => number::parse(text, target.dtype, true)?,
    };
    let is_null = |null: &String| number::parse(null.as_bytes(), target.dtype, true).is_ok_and(|null| null == bits);
    if target.spec.null_values.iter().any(is_null) {
        return sink.push_missing(target.dims.len());
    }
    sink.push_bits(bits);
    Ok(())
}

fn parse(records: &Strings, root: &Node, targets: &[Target], nodes: usize) -> Result<Vec<Column>, Fault> {
    let mut walk = Walk {
        bytes: &records.bytes,
        sinks: targets.iter().map(Sink::new).collect(),
        seen_in: vec![0; nodes + 1],
        objects: 0,
        shortcut_end: None,
        numbers: Vec::new(),
    };
    let mut tape = Vec::new();
    for (index, (record, &[_, end])) in records.iter().zip(records.spans.iter()).enumerate() {
        let mut read = |shortcut_end| {
            walk.shortcut_end = shortcut_end;
            let mut json = Jiter::with_tape(record, std::mem::take(&mut tape)).with_allow_inf_nan();
            let peek = json.peek()?;
            let is_wanted = peek == Peek::Object || (peek == Peek::Array && root.picks_items);
            ensure!(is_wanted || peek != Peek::Array, "this is a JSON array; JSON Lines has one object on each line");
            ensure!(is_wanted, "expected a JSON object, found {}", quoted(record));
            walk.members(&mut json, peek, root, 0)?;
            json.finish()?;
            tape = json.into_tape();
            Ok(())
        };
        read(Some(end as usize)).map_err(|error: Error| read(None).err().unwrap_or(error).at_index(index))?;
    }
    Ok(walk.sinks.into_iter().map(|sink| sink.finish(records.len())).collect())
}

pub fn parser(columns: &[ColumnSpec]) -> Result<Parser> {
    let (targets, mut root, mut nodes) = (Target::all(columns)?, Node::default(), 0);
    for (column, target) in targets.iter().enumerate() {
        ensure!((1..=200).contains(&target.spec.from.len()), "a path has from 1 to 200 keys");
        root.add(&target.spec.from, column, &mut nodes).map_err(|error| target.blame(error))?;
    }
    Ok(Rc::new(move |columns| parse(columns[0].strings(), &root, &targets, nodes)))
}
