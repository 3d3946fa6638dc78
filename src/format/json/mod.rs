//! Takes the declared columns out of JSON records, and skips the rest without building it.
//!
//! The columns' paths form a tree. An array on the way to a column is one of the column's axes, unless the path
//! picks an item of it by number.

mod cursor;
mod paths;

use std::cell::Cell;
use std::rc::Rc;

use super::Parser;
use super::sink::{ColumnSpec, Sink, Target};
use crate::column::{Column, DType, Strings};
use crate::error::{Error, Fault, Result, quoted};
use crate::text::decimal::Decimals;
use crate::text::number;
use crate::{ensure, error};
use cursor::Cursor;
use paths::Node;

#[cold]
fn unexpected(wanted: &str, first: u8) -> Error {
    let found = match first {
        b'{' => "an object",
        b'[' => "a list; if it is meant, give the column a `shape`",
        b'"' => "a string",
        b't' | b'f' => "a boolean",
        b'-' | b'0'..=b'9' | b'N' | b'I' => "a number",
        _ => "something that is not JSON",
    };
    error!(InvalidArgument, "expected {wanted}, found {found}")
}

/// How a column's values may be taken when they are plain.
enum Shortcut {
    Text,
    Numbers(Decimals),
    /// It has `nullValues` to look out for.
    None,
}

struct Output<'a> {
    sink: Sink<'a>,
    axes: usize,
    shortcut: Shortcut,
}

struct Walk<'a> {
    json: Cursor<'a>,
    outputs: Vec<Output<'a>>,
    /// For each node: the last object in which it was seen.
    seen_in: Vec<u32>,
    objects: u32,
}

impl Walk<'_> {
    /// Reads the value at `node`, inside `axis` lists.
    #[inline(always)]
    fn value(&mut self, node: &Node, axis: usize) -> Result<()> {
        let (json, Output { sink, axes, shortcut }) = (&mut self.json, &mut self.outputs[node.columns[0]]);
        let first = json.peek();
        match shortcut {
            _ if !node.children.is_empty() && first == b'{' => return self.members(b'}', node, axis),
            _ if !node.children.is_empty() || axis != *axes => {}
            Shortcut::Text if first == b'"' => {
                match json.string()? {
                    Some(span) => sink.texts.push(span),
                    None => sink.texts.push_copy(&json.unescaped),
                }
                return Ok(());
            }
            Shortcut::Numbers(decimals) if json.plain_numbers(sink, decimals, false) > 0 => return Ok(()),
            _ => {}
        }
        self.any_value(first, node, axis)
    }

    #[inline(never)]
    fn any_value(&mut self, first: u8, node: &Node, axis: usize) -> Result<()> {
        let target = self.outputs[node.columns[0]].sink.target;
        match first {
            b'n' => self.json.skip(0).and_then(|()| self.missing(node, axis)),
            b'[' if node.picks_items => self.members(b']', node, axis),
            b'[' if node.columns.iter().all(|&column| axis < self.outputs[column].axes) => self.list(node, axis),
            _ if !node.children.is_empty() => Err(target.blame(unexpected("an object", first))),
            _ if axis < target.dims.len() => Err(target.blame(unexpected("a list", first))),
            _ => scalar(&mut self.json, first, &mut self.outputs[node.columns[0]].sink)
                .map_err(|error| target.blame(error)),
        }
    }

    #[inline(never)]
    fn list(&mut self, node: &Node, axis: usize) -> Result<()> {
        let (mut has_more, mut len) = (self.json.open(b']'), 0);
        while has_more {
            let Output { sink, axes, shortcut } = &mut self.outputs[node.columns[0]];
            let plain = match shortcut {
                Shortcut::Numbers(decimals) if node.children.is_empty() && axis + 1 == *axes => {
                    self.json.peek();
                    self.json.plain_numbers(sink, decimals, true)
                }
                _ => 0,
            };
            if plain == 0 {
                self.value(node, axis + 1)?;
            }
            (has_more, len) = (self.json.step(b']')?, len + plain.max(1));
        }
        node.columns.iter().try_for_each(|&column| {
            let sink = &mut self.outputs[column].sink;
            sink.end_list(axis, len).map_err(|error| sink.target.blame(error))
        })
    }

    fn missing(&mut self, node: &Node, axis: usize) -> Result<()> {
        node.columns.iter().try_for_each(|&column| self.outputs[column].sink.push_missing(axis))
    }

    /// Passes a key that was not the `expected` one, or in a list counts the item. Gives its node, if it has one.
    #[inline(never)]
    fn any_key<'n>(&mut self, node: &'n Node, item: Option<u32>, expected: &Cell<usize>) -> Result<Option<&'n Node>> {
        let (json, whole) = (&mut self.json, |key: &[u8]| node.find(key, 0, key.len() as u32));
        let place = match item {
            Some(item) => whole(item.to_string().as_bytes()),
            None => {
                json.key()?.map_or_else(|| whole(&json.unescaped), |[start, end]| node.find(json.bytes, start, end))
            }
        };
        Ok(place.inspect(|&place| expected.set(place)).map(|place| &node.children[place]))
    }

    /// Reads an object, or a list whose items are picked by number. Records mostly have their keys in one order,
    /// so it first tries the key that came next last time.
    #[inline(never)]
    fn members(&mut self, close: u8, node: &Node, axis: usize) -> Result<()> {
        self.objects += 1;
        let (object, mut expected, mut has_more) = (self.objects, &node.first, self.json.open(close));
        let (mut position, mut found) = (0, 0);
        while has_more {
            self.json.peek();
            let member = match node.children.get(expected.get()) {
                Some(child) if close == b'}' && child.passes_key(&mut self.json) => Some(child),
                _ => self.any_key(node, (close == b']').then_some(position), expected)?,
            };
            if let Some(child) = member {
                let is_new = std::mem::replace(&mut self.seen_in[child.id], object) != object;
                ensure!(is_new, "the key {} comes twice", quoted(child.key.as_bytes()));
                self.value(child, axis)?;
                (expected, found) = (&child.next, found + 1);
            } else {
                self.json.skip(0)?;
            }
            (has_more, position) = (self.json.step(close)?, position + 1);
        }
        if found < node.children.len() {
            for child in &node.children {
                if self.seen_in[child.id] != object {
                    self.missing(child, axis)?;
                }
            }
        }
        Ok(())
    }

    fn record(&mut self, root: &Node) -> Result<()> {
        let record = &self.json.bytes[self.json.at..self.json.end];
        let close = match self.json.peek() {
            b'{' => b'}',
            b'[' if root.picks_items => b']',
            b'[' => {
                return Err(error!(InvalidArgument, "this is a JSON array; JSON Lines has one object on each line"));
            }
            _ => return Err(error!(InvalidArgument, "expected a JSON object, found {}", quoted(record))),
        };
        self.members(close, root, 0)?;
        self.json.peek();
        if self.json.at == self.json.end { Ok(()) } else { Err(self.json.malformed("the end of the line")) }
    }
}

/// A number may be given as text, as exports often do, and an id that is a number may be read as text.
#[inline(never)]
fn scalar(json: &mut Cursor, first: u8, sink: &mut Sink) -> Result<()> {
    let (target, start) = (sink.target, json.at);
    let text = match first {
        b'{' | b'[' => return Err(unexpected(&format!("one {}", target.dtype), first)),
        b'"' => json.string()?.map_or(&json.unescaped[..], |[start, end]| &json.bytes[start as usize..end as usize]),
        _ => json.skip(0).map(|()| &json.bytes[start..json.at])?,
    };
    if target.is_null(text) {
        return sink.push_missing(target.dims.len());
    }
    if target.dtype.is_text() {
        sink.texts.push_copy(text);
        return Ok(());
    }
    let bits = match first {
        b't' | b'f' if target.dtype != DType::Bool => {
            number::parse(if first == b't' { b"1" } else { b"0" }, target.dtype, false)?
        }
        _ => number::parse(text, target.dtype, true)?,
    };
    let is_null = |null: &String| number::try_parse(null.as_bytes(), target.dtype, true) == Some(bits);
    if target.spec.null_values.iter().any(is_null) {
        return sink.push_missing(target.dims.len());
    }
    sink.push_bits(bits);
    Ok(())
}

fn parse<'a>(records: &'a Strings, root: &Node, targets: &'a [Target], nodes: usize) -> Result<Vec<Column>, Fault> {
    let output = |target: &'a Target| {
        let Target { dtype, dims, spec, .. } = target;
        let shortcut = match dtype.is_text() {
            true if spec.null_values.is_empty() => Shortcut::Text,
            false if !target.has_numeric_null() => Shortcut::Numbers(Decimals::new(*dtype, b'.')),
            _ => Shortcut::None,
        };
        Output { sink: Sink::new(target, records), axes: dims.len(), shortcut }
    };
    let (json, outputs) = (Cursor::new(&records.bytes), targets.iter().map(output).collect());
    let mut walk = Walk { json, outputs, seen_in: vec![0; nodes + 1], objects: 0 };
    for (index, &[start, end]) in records.spans.iter().enumerate() {
        (walk.json.start, walk.json.at, walk.json.end) = (start as usize, start as usize, end as usize);
        walk.record(root).map_err(|error| error.at_index(index))?;
    }
    Ok(walk.outputs.into_iter().map(|output| output.sink.finish(records.len())).collect())
}

pub fn parser(columns: &[ColumnSpec]) -> Result<Parser> {
    let (targets, mut root, mut nodes) = (Target::all(columns)?, Node::default(), 0);
    for (column, target) in targets.iter().enumerate() {
        ensure!((1..=200).contains(&target.spec.from.len()), "a path has from 1 to 200 keys");
        root.add(&target.spec.from, column, &mut nodes).map_err(|error| target.blame(error))?;
    }
    Ok(Rc::new(move |columns| parse(columns[0].strings(), &root, &targets, nodes)))
}
