//! Checks the rows that go into a queue, and makes tensors of those that come out.

use std::ops::Range;

use bytes::Bytes;

use super::{Order, Part, Spec};
use crate::column::collate::Collation;
use crate::column::numbers::widen;
use crate::column::{Chunk, Column, Field, Kind, find_field};
use crate::error::Result;
use crate::wire::{self, Form};
use crate::{ensure, error};

/// Some rows of one run.
#[derive(Debug)]
pub struct Portion {
    pub run: u64,
    pub parcel: Bytes,
    pub rows: Range<usize>,
}

pub struct Shaper {
    fields: Vec<Field>,
    /// Rows leave in another order than they came, so each is stored as a run of its own.
    one_by_one: bool,
    priority: Option<usize>,
    /// How to make a batch of each field, or why that cannot be done.
    collations: Result<Vec<(Field, Collation)>>,
    /// The run opened last, so that taking its rows one by one opens it once.
    opened: Option<(u64, Chunk)>,
}

fn collation(field: &Field, pads: bool) -> Result<(Field, Collation)> {
    let collation = match field.ty.kind {
        Kind::Dense if pads => Collation::pad(&field.ty, None, None),
        Kind::Dense if !field.ty.is_fixed() => Err(error!(
            InvalidArgument,
            "rows of {} cannot be stacked; use a PaddingFIFOQueue or `dynamicPad`", field.ty
        )),
        _ => Collation::ragged(&field.ty),
    };
    collation
        .and_then(|collation| Ok((field.batched(collation.batch.clone())?, collation)))
        .map_err(|error| error.in_field(&field.name))
}

impl Shaper {
    pub fn new(Spec { policy, fields, pads }: &Spec) -> Result<Self> {
        let priority = match &policy.order {
            Order::Priority { field } => Some(find_field(fields, field)?),
            _ => None,
        };
        if let Some(Field { name, ty, .. }) = priority.map(|index| &fields[index]) {
            ensure!(ty.is_scalar() && !ty.dtype.is_text(), "the priority \"{name}\" must be one number, found {ty}");
        }
        let collations = fields.iter().map(|field| collation(field, *pads)).collect();
        Ok(Self { fields: fields.clone(), one_by_one: policy.order != Order::Fifo, priority, collations, opened: None })
    }

    /// Whether a parcel of tensors fits the fields.
    pub fn is_valid(&self, parcel: &[u8]) -> bool {
        wire::check(&self.fields, parcel).is_ok()
    }

    /// Checks a parcel, and gives the runs to store for it. They lie end to end in `parcel`, which it may rewrite.
    pub fn admit(&self, parcel: &mut Vec<u8>) -> Result<Vec<Part>> {
        let (form, rows) = wire::header(parcel);
        if self.one_by_one && (rows > 1 || self.priority.is_some()) {
            return self.admit_each(parcel);
        }
        if matches!(form, Form::Elements | Form::Stacked) {
            wire::check(&self.fields, parcel)?;
        }
        let run = Part { len: parcel.len() as u32, rows: rows as u32, priority: 0 };
        Ok(if rows == 0 { Vec::new() } else { vec![run] })
    }

    #[inline(never)]
    fn admit_each(&self, parcel: &mut Vec<u8>) -> Result<Vec<Part>> {
        let chunk = wire::open_whole(&self.fields, std::mem::take(parcel).into())?;
        let priorities = match self.priority {
            Some(index) => ranks(&chunk.fields[index]).map_err(|error| error.in_field(&self.fields[index].name))?,
            None => vec![0; chunk.rows],
        };
        let lens = wire::write_singles(&self.fields, &chunk, parcel);
        Ok(lens.into_iter().zip(priorities).map(|(len, priority)| Part { len, rows: 1, priority }).collect())
    }

    /// Whether rows can be taken many at a time. It is asked first, so that a refusal loses none.
    pub fn check_batching(&self) -> Result<()> {
        self.collations.as_ref().map(drop).map_err(Clone::clone)
    }

    pub fn batch_fields(&self) -> Vec<Field> {
        self.collations.iter().flatten().map(|(field, _)| field.clone()).collect()
    }

    /// One parcel of the given rows.
    pub fn join(&mut self, mut portions: Vec<Portion>) -> Result<Vec<u8>> {
        if let [only] = &portions[..]
            && only.rows.len() == wire::header(&only.parcel).1
        {
            return Ok(portions.remove(0).parcel.into());
        }
        self.join_several(portions)
    }

    #[inline(never)]
    fn join_several(&mut self, portions: Vec<Portion>) -> Result<Vec<u8>> {
        let mut parcel = Vec::new();
        if portions.iter().all(|portion| wire::header(&portion.parcel) == (Form::Elements, portion.rows.len())) {
            wire::start(&mut parcel, Form::Elements, portions.iter().map(|portion| portion.rows.len()).sum());
            parcel.reserve(portions.iter().map(|portion| portion.parcel.len()).sum());
            portions.iter().for_each(|portion| parcel.extend_from_slice(&portion.parcel[wire::HEADER_BYTES..]));
        } else {
            let chunks = portions.into_iter().map(|portion| self.open(portion)).collect::<Result<Vec<_>>>()?;
            wire::pack(&Chunk::concat(&chunks), &mut parcel);
        }
        Ok(parcel)
    }

    fn open(&mut self, Portion { run, parcel, rows }: Portion) -> Result<Chunk> {
        let chunk = match self.opened.take() {
            Some((opened, chunk)) if opened == run => chunk,
            _ => Chunk { origins: Vec::new(), ..wire::open_whole(&self.fields, parcel)? },
        };
        let wanted = chunk.slice(rows.clone());
        self.opened = (rows.end < chunk.rows).then_some((run, chunk));
        Ok(wanted)
    }

    /// Makes one element of a parcel from [`Self::join`]: its only row, or a batch of them all.
    pub fn present(&self, parcel: &mut Vec<u8>, as_batch: bool) -> Result<()> {
        match (wire::header(parcel).0, as_batch) {
            (Form::Elements, false) => Ok(()),
            (Form::Stacked, true) if wire::is_one_batch(&self.fields, parcel) => Ok(()),
            _ => self.rewrite(parcel, as_batch),
        }
    }

    #[inline(never)]
    fn rewrite(&self, parcel: &mut Vec<u8>, as_batch: bool) -> Result<()> {
        let rows = wire::open_whole(&self.fields, std::mem::take(parcel).into())?;
        if as_batch {
            return self.write_batches(&rows, vec![0, rows.rows as u32], parcel);
        }
        wire::write_elements(&self.fields, &rows, 0..1, parcel);
        Ok(())
    }

    /// Replaces `out` with an element for each batch: the rows between each offset and the next.
    pub fn write_batches(&self, rows: &Chunk, offsets: Vec<u32>, out: &mut Vec<u8>) -> Result<()> {
        let mut batches = Chunk { rows: offsets.len() - 1, ..Chunk::default() };
        for ((field, collation), column) in self.collations.as_ref().map_err(Clone::clone)?.iter().zip(&rows.fields) {
            let groups = Column::list(offsets.clone(), column.clone());
            batches.fields.push(collation.apply(&groups).map_err(|fault| fault.error.in_field(&field.name))?);
        }
        wire::write_elements(&self.batch_fields(), &batches, 0..batches.rows, out);
        Ok(())
    }

    /// TensorFlow's `dynamic_partition`. The last field of the parcel says which of `count` batches each row goes to.
    pub fn partition(&self, parcel: &mut Vec<u8>, count: usize) -> Result<()> {
        let (rows, mut parts) =
            (wire::open_whole(&self.fields, std::mem::take(parcel).into())?, vec![Vec::new(); count]);
        for (row, &part) in widen::<i64>(&rows.fields[self.fields.len() - 1]).iter().enumerate() {
            ensure!(
                (0..count as i64).contains(&part),
                "partitions[{row}] is {part}, which is not from 0 to {}",
                count - 1
            );
            parts[part as usize].push(row..row + 1);
        }
        self.write_batches(&rows.select(&parts.concat()), crate::column::offsets_of(parts.iter().map(Vec::len)), parcel)
    }
}

/// Integers in the order of the numbers.
fn ranks(numbers: &Column) -> Result<Vec<i64>> {
    if !matches!(numbers, Column::Numbers { dtype, .. } if dtype.is_float()) {
        return Ok(widen::<i64>(numbers).into_owned());
    }
    let floats = widen::<f64>(numbers);
    ensure!(!floats.iter().any(|value| value.is_nan()), "a priority cannot be NaN");
    Ok(floats.iter().map(|value| value.abs().to_bits() as i64 * value.signum() as i64).collect())
}
