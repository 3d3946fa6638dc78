//! Computes values over a chunk, each at most once and only if an output needs it.

use std::cell::RefCell;
use std::ops::Range;

use foldhash::fast::FixedState;
use hashbrown::HashMap;

use super::value::{Rule, Value};
use crate::column::boxed::{inside, outside};
use crate::column::{Chunk, Column, gather, runs_where};
use crate::error::Fault;
use crate::random::Luck;

/// The rows being computed: a whole chunk, or those of it that take one branch.
pub struct Frame<'a> {
    chunk: &'a Chunk,
    luck: Luck,
    rows: usize,
    parent: Option<(&'a Frame<'a>, &'a [Range<usize>])>,
    known: RefCell<HashMap<usize, Column, FixedState>>,
}

impl<'a> Frame<'a> {
    pub fn new(chunk: &'a Chunk, luck: Luck) -> Self {
        Self { chunk, luck, rows: chunk.rows, parent: None, known: RefCell::default() }
    }

    /// The value's column in the layout that its type has outside expressions.
    pub fn output(&self, value: &Value) -> Result<Column, Fault> {
        if let Rule::Field(index) = value.rule {
            return Ok(self.chunk.fields[index].clone());
        }
        Ok(outside(&self.get(value)?, &value.ty))
    }

    /// The column, if this frame or one around it has it without computing.
    fn known(&self, value: &Value) -> Option<Column> {
        if let Some(column) = self.known.borrow().get(&value.id()) {
            return Some(column.clone());
        }
        match (self.parent, &value.rule) {
            (_, Rule::Constant(one, _)) => Some(one.repeat(self.rows)),
            (Some((parent, runs)), ..) => Some(parent.known(value)?.select(runs.iter().cloned())),
            (None, &Rule::Field(index)) => Some(inside(&self.chunk.fields[index], &value.ty)),
            _ => None,
        }
    }

    fn get(&self, value: &Value) -> Result<Column, Fault> {
        let column = match (self.known(value), &value.rule) {
            (Some(column), _) => column,
            (None, Rule::Kernel(kernel)) => {
                let inputs = value.inputs.iter().map(|input| self.get(input)).collect::<Result<Vec<_>, _>>()?;
                kernel(&inputs).map_err(|fault| self.explain(value, fault))?
            }
            (None, Rule::Random(draw)) => match self.parent {
                Some((parent, runs)) => parent.get(value)?.select(runs.iter().cloned()),
                None => draw(self.luck, self.rows)?,
            },
            (None, _) => self.branch(&value.inputs[0], [&value.inputs[2], &value.inputs[1]])?,
        };
        self.known.borrow_mut().insert(value.id(), column.clone());
        Ok(column)
    }

    fn branch(&self, condition: &Value, branches: [&Value; 2]) -> Result<Column, Fault> {
        let condition = self.get(condition)?;
        let flags = condition.values::<u8>();
        let take = |flag: u8| {
            let runs = runs_where(self.rows, |row| flags[row] == flag);
            let rows = runs.iter().map(Range::len).sum();
            Frame { chunk: self.chunk, luck: self.luck, rows, parent: Some((self, &runs)), known: RefCell::default() }
                .get(branches[usize::from(flag)])
        };
        let (columns, mut used) = ([take(0)?, take(1)?], [0, 0]);
        let picks = flags.chunk_by(|a, b| a == b).map(|run| {
            let side = usize::from(run[0]);
            used[side] += run.len();
            (&columns[side], used[side] - run.len()..used[side])
        });
        Ok(gather(&columns[0], &picks.collect::<Vec<_>>()))
    }

    /// The chunk's row for a row of this frame.
    fn chunk_row(&self, row: usize) -> usize {
        match self.parent {
            Some((parent, runs)) => parent.chunk_row(runs.iter().cloned().flatten().nth(row).unwrap_or(0)),
            None => row,
        }
    }

    fn explain(&self, value: &Value, Fault { index, mut error }: Fault) -> Fault {
        let row = self.chunk_row(index);
        if let Some(name) = value.name() {
            error = error.during(name);
        }
        if let Some(origins) = self.chunk.origins.get(value.provenance.reader.unwrap_or(0)) {
            error = origins.blame(row, error);
        }
        error.at_index(row)
    }
}
