//! The columns' paths as a tree, and finding a key among a node's children.

use std::cell::Cell;

use wide::u8x16;

use super::cursor::Cursor;
use crate::ensure;
use crate::error::Result;
use crate::table::Index;
use crate::text::masks::{padded, vector_at};

#[derive(Default)]
pub struct Node {
    pub key: String,
    /// The key as a record would have it, with its quotes and colon, and a bit for each of those bytes.
    /// It has no bits if it is too long for a vector or needs an escape.
    written: (u8x16, u32),
    pub children: Vec<Node>,
    /// Of the children's keys.
    index: Option<Index>,
    /// The child that came first in the latest object, and the sibling that came after this node.
    pub first: Cell<usize>,
    pub next: Cell<usize>,
    /// The columns at or below this node. A node without children has exactly one.
    pub columns: Vec<usize>,
    /// Its number among all nodes.
    pub id: usize,
    pub picks_items: bool,
}

impl Node {
    pub fn add(&mut self, path: &[String], column: usize, nodes: &mut usize) -> Result<()> {
        let is_taken = !self.columns.is_empty() && (self.children.is_empty() || path.is_empty());
        ensure!(!is_taken, "another column reads this value or a part of it; copy the field with `map`");
        self.columns.push(column);
        let Some((key, rest)) = path.split_first() else { return Ok(()) };
        self.picks_items |= key.parse::<u32>().is_ok();
        let index = self.index.get_or_insert_with(|| Index::with_capacity(0));
        let place = index.insert(key.as_bytes(), [0, key.len() as u32]).checked_sub(1).unwrap_or_else(|| {
            *nodes += 1;
            let mut child = Node { key: key.clone(), id: *nodes, ..Node::default() };
            if key.len() <= 13 && key.bytes().all(|byte| byte >= b' ' && !b"\"\\".contains(&byte)) {
                let text = format!("\"{key}\":");
                child.written = (u8x16::from_array(padded(text.as_bytes())), (1 << text.len()) - 1);
            }
            self.children.push(child);
            self.children.len() as u32 - 1
        });
        self.children[place as usize].add(rest, column, nodes)
    }

    /// The place of the child with this key.
    #[inline(never)]
    pub fn find(&self, bytes: &[u8], start: u32, end: u32) -> Option<usize> {
        self.index.as_ref()?.get(bytes, [start, end]).checked_sub(1).map(|place| place as usize)
    }

    /// Passes this node's key and its colon, if they come next.
    #[inline(always)]
    pub fn passes_key(&self, json: &mut Cursor) -> bool {
        let (text, bits) = self.written;
        let after = json.at + bits.count_ones() as usize;
        let is_next =
            bits != 0 && after <= json.end && vector_at(json.bytes, json.at).simd_eq(text).to_bitmask() & bits == bits;
        if is_next {
            json.at = after;
        }
        is_next
    }
}
