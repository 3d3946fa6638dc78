//! Parses lines of `label [qid:n] id:value ... [# comment]`. Ids stay as written: neither shifted nor sorted.

use std::rc::Rc;

use wide::u8x16;

use super::Parser;
use crate::column::{Column, DType, Field, Strings, Type};
use crate::error::{Fault, Result, quoted};
use crate::text::decimal::{Decimals, digit_bits, leading_digits};
use crate::text::masks::{find, whole_vector_at};
use crate::text::number;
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
    /// Reads pairs of plain numbers, each after one space, while there is room for them. Returns where they stop.
    /// With `SHORT` it takes only pairs that fit a vector, and calls nothing, so its variables stay in registers.
    #[inline(never)]
    fn read_plain_pairs<const SHORT: bool>(&mut self, floats: &Decimals, bytes: &[u8], at: u32, end: u32) -> u32 {
        let (mut at, end, mut count) = (at as usize, end as usize, 0);
        let spaces = |lanes: u8x16| lanes.simd_eq(u8x16::splat(b' ')).to_bitmask();
        if at == end || bytes[at] != b' ' {
            return at as u32;
        }
        let (ids, values) = (self.ids.spare_capacity_mut(), self.values.spare_capacity_mut());
        while at < end
            && count < ids.len().min(values.len())
            && let Some(lanes) = whole_vector_at(bytes, at + 1)
        {
            let (digits, len) = (digit_bits(lanes).trailing_ones(), (spaces(lanes) | 1 << 16).trailing_zeros());
            let (start, mut next) = (at + 2 + digits as usize, at + 1 + len as usize);
            if len == 16 || next > end {
                if SHORT && next < end {
                    break;
                }
                next = if SHORT { end } else { find(bytes, next, end, spaces) };
            }
            let (1..=8, Some([b':', first, ..])) = (digits, bytes.get(start - 1..next)) else { break };
            let span = [start as u32, next as u32];
            // Most values are the 1 of a feature that is present.
            let value = match *first {
                b'1' if next == start + 1 => Some(1f32.to_bits().into()),
                _ if SHORT => floats.read_short(bytes, span),
                _ => floats.read(bytes, span),
            };
            let Some(value) = value else { break };
            ids[count].write(leading_digits(lanes, digits));
            values[count].write(value as u32);
            (at, count) = (next, count + 1);
        }
        // SAFETY: the first `count` spare places of both were just written.
        unsafe {
            self.ids.set_len(self.ids.len() + count);
            self.values.set_len(self.values.len() + count);
        }
        at as u32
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

    fn read_line(&mut self, floats: &Decimals, bytes: &[u8], [mut at, end]: [u32; 2], wants_qid: bool) -> Result<()> {
        let next_token = |at: &mut u32| {
            let rest = &bytes[*at as usize..end as usize];
            let start = rest.iter().position(|&byte| !is_space(byte)).unwrap_or(rest.len());
            let len =
                rest[start..].iter().position(|&byte| is_space(byte) || byte == b'#').unwrap_or(rest.len() - start);
            *at += (start + len) as u32;
            &rest[start..start + len]
        };
        self.labels.push(match next_token(&mut at) {
            [digit @ b'0'..=b'9'] => f32::from(digit - b'0').to_bits(),
            label => number::parse(label, DType::Float32, false).map_err(|error| error.in_field("label"))? as u32,
        });
        let mut qid = None;
        loop {
            at = self.read_plain_pairs::<true>(floats, bytes, at, end);
            if at < end {
                at = self.read_plain_pairs::<false>(floats, bytes, at, end);
            }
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
    let (pairs, floats) = (lines.text_bytes() / 8, Decimals::new(DType::Float32, b'.'));
    let (mut rows, mut offsets) =
        (Rows { ids: Vec::with_capacity(pairs), values: Vec::with_capacity(pairs), ..Rows::default() }, vec![0]);
    for (index, &span) in lines.spans.iter().enumerate() {
        rows.read_line(&floats, &lines.bytes, span, wants_qid).map_err(|error| error.at_index(index))?;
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
