//! Parses lines of `label [qid:n] id:value ... [# comment]`. Ids stay as written: neither shifted nor sorted.

use std::rc::Rc;

use super::Parser;
use crate::column::{Column, DType, Field, Strings, Type};
use crate::error::{Fault, Result, quoted};
use crate::text::number::{self, Plain, leading_digits, with_window};
use crate::text::whitespace::{is_space, trim};
use crate::{ensure, error};

pub fn has_no_data(line: &[u8]) -> bool {
    matches!(trim(line), [] | [b'#', ..])
}

#[derive(Default)]
struct Rows {
    labels: Vec<u32>,
    qids: Vec<u64>,
    ids: Vec<u32>,
    values: Vec<u32>,
}

impl Rows {
    /// Reads pairs of plain numbers, each after one space. Returns where they stop.
    #[inline(never)]
    fn read_plain_pairs(&mut self, bytes: &[u8], mut at: u32, end: u32) -> u32 {
        while at < end && bytes[at as usize] == b' ' {
            let Some((id, len)) = with_window(bytes, at as usize + 1, |window| leading_digits(window, end - at - 1))
            else {
                break;
            };
            let colon = at + 1 + len;
            if colon == end || bytes[colon as usize] != b':' {
                break;
            }
            let Some(value) =
                with_window(bytes, colon as usize + 1, |window| Plain::read(window, end - colon - 1, b'.'))
            else {
                break;
            };
            let next = colon + 1 + value.len;
            if next < end && bytes[next as usize] != b' ' {
                break;
            }
            self.ids.push(id);
            self.values.push((value.to_f64() as f32).to_bits());
            at = next;
        }
        at
    }

    #[inline(never)]
    fn read_pair(&mut self, token: &[u8], qid: &mut Option<u64>) -> Result<()> {
        let Some(colon) = token.iter().position(|&byte| byte == b':') else {
            return Err(error!(InvalidArgument, "expected id:value, found {}", quoted(token)));
        };
        let (key, value) = (&token[..colon], &token[colon + 1..]);
        if key == b"qid" {
            *qid = Some(number::parse(value, DType::Int64, false).map_err(|error| error.in_field("qid"))?);
            return Ok(());
        }
        let id = number::parse(key, DType::Int32, false).map_err(|error| error.in_field("ids"))? as i32;
        ensure!(id >= 0, "the id {id} is negative");
        self.values.push(number::parse(value, DType::Float32, false).map_err(|error| error.in_field("values"))? as u32);
        self.ids.push(id as u32);
        Ok(())
    }

    fn read_line(&mut self, bytes: &[u8], [mut at, end]: [u32; 2], wants_qid: bool) -> Result<()> {
        let next_token = |at: &mut u32| {
            let rest = &bytes[*at as usize..end as usize];
            let start = rest.iter().position(|&byte| !is_space(byte)).unwrap_or(rest.len());
            let len =
                rest[start..].iter().position(|&byte| is_space(byte) || byte == b'#').unwrap_or(rest.len() - start);
            *at += (start + len) as u32;
            &rest[start..start + len]
        };
        self.labels
            .push(number::parse(next_token(&mut at), DType::Float32, false).map_err(|error| error.in_field("label"))?
                as u32);
        let mut qid = None;
        loop {
            at = self.read_plain_pairs(bytes, at, end);
            match next_token(&mut at) {
                [] => break,
                token => self.read_pair(token, &mut qid)?,
            }
        }
        if wants_qid {
            self.qids.push(qid.ok_or_else(|| error!(InvalidArgument, "the line has no qid").in_field("qid"))?);
        }
        Ok(())
    }
}

fn parse(lines: &Strings, wants_qid: bool) -> Result<Vec<Column>, Fault> {
    let pairs = lines.text_bytes() / 8;
    let (mut rows, mut offsets) =
        (Rows { ids: Vec::with_capacity(pairs), values: Vec::with_capacity(pairs), ..Rows::default() }, vec![0]);
    for (index, &span) in lines.spans.iter().enumerate() {
        rows.read_line(&lines.bytes, span, wants_qid).map_err(|error| error.at_index(index))?;
        offsets.push(rows.ids.len() as u32);
    }
    let mut columns = vec![
        Column::numbers(DType::Float32, rows.labels),
        Column::list(offsets.clone(), Column::numbers(DType::Int32, rows.ids)),
        Column::list(offsets, Column::numbers(DType::Float32, rows.values)),
    ];
    columns.extend(wants_qid.then(|| Column::numbers(DType::Int64, rows.qids)));
    Ok(columns)
}

pub fn parser(wants_qid: bool) -> (Vec<Field>, Parser) {
    let list = |name, dtype| Field::new(name, Type::dense(dtype, vec![None]));
    let mut fields = vec![
        Field::new("label", Type::scalar(DType::Float32)),
        list("ids", DType::Int32),
        list("values", DType::Float32),
    ];
    fields.extend(wants_qid.then(|| Field::new("qid", Type::scalar(DType::Int64))));
    (fields, Rc::new(move |columns| parse(columns[0].strings(), wants_qid)))
}
