//! Turns Arrow messages into record batches.
//!
//! A compressed message is first rewritten as a plain one, in which only the chosen columns have any bytes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_ipc::{self as ipc, CompressionType, Endianness, Message, MetadataVersion};
use arrow_schema::{DataType, Fields, SchemaRef, UnionMode};
use flatbuffers::{FlatBufferBuilder, WIPOffset};
use millrace_kit::Bytes;

use crate::error::Result;
use crate::{damaged, error, inflate};

pub struct Decoder {
    schema: SchemaRef,
    dictionaries: HashMap<i64, ArrayRef>,
    /// Of the schema's fields, in order.
    chosen: Vec<usize>,
    rows_to_pass: u64,
}

/// How many buffers a column has. `variadic` gives the number of text buffers of each column of views, in turn.
fn count_buffers(ty: &DataType, version: MetadataVersion, variadic: &mut dyn Iterator<Item = i64>) -> usize {
    use DataType::*;
    let (own, children) = match ty {
        Null => (0, vec![]),
        Utf8 | LargeUtf8 | Binary | LargeBinary => (3, vec![]),
        Utf8View | BinaryView => (2 + variadic.next().unwrap_or(0).clamp(0, 1 << 24) as usize, vec![]),
        List(item) | LargeList(item) | Map(item, _) => (2, vec![item]),
        ListView(item) | LargeListView(item) => (3, vec![item]),
        FixedSizeList(item, _) => (1, vec![item]),
        Struct(fields) => (1, fields.iter().collect()),
        RunEndEncoded(ends, values) => (0, vec![ends, values]),
        Union(fields, mode) => (
            1 + usize::from(version < MetadataVersion::V5) + usize::from(*mode == UnionMode::Dense),
            fields.iter().map(|(_, field)| field).collect(),
        ),
        _ => (2, vec![]),
    };
    children.iter().map(|child| count_buffers(child.data_type(), version, variadic)).fold(own, usize::saturating_add)
}

/// The header and body of a compressed batch, as if it were not. Buffers that are not wanted become empty.
fn unpack<'a>(
    builder: &mut FlatBufferBuilder<'a>,
    batch: ipc::RecordBatch,
    body: &[u8],
    is_wanted: &mut dyn Iterator<Item = bool>,
) -> Result<(WIPOffset<ipc::RecordBatch<'a>>, Buffer)> {
    let codec = match batch.compression().map(|compression| compression.codec()) {
        Some(CompressionType::LZ4_FRAME) => inflate::lz4_frame,
        Some(CompressionType::ZSTD) => inflate::zstd,
        _ => return Err(error!(Unimplemented, "its codec is neither LZ4 nor zstd")),
    };
    let (mut plain, mut buffers) = (Vec::new(), Vec::new());
    for buffer in batch.buffers().into_iter().flatten() {
        plain.resize(plain.len().next_multiple_of(8), 0);
        let start = plain.len();
        if is_wanted.next() == Some(true) && buffer.length() != 0 {
            let stored = || body.get(buffer.offset().try_into().ok()?..)?.get(..buffer.length().try_into().ok()?);
            let parts = stored().and_then(<[u8]>::split_first_chunk);
            let (&len, packed) = parts.ok_or_else(|| damaged("a buffer lies outside its record batch"))?;
            match i64::from_le_bytes(len) {
                -1 => plain.extend_from_slice(packed),
                0 => {}
                len => {
                    codec(packed, &mut plain)?;
                    if (plain.len() - start) as i64 != len {
                        return Err(damaged(format!("a buffer claims {len} bytes, but has {}", plain.len() - start)));
                    }
                }
            }
        }
        buffers.push(ipc::Buffer::new(start as i64, (plain.len() - start) as i64));
    }
    let nodes: Vec<_> = batch.nodes().into_iter().flatten().copied().collect();
    let variadic: Vec<_> = batch.variadicBufferCounts().into_iter().flatten().collect();
    let header = ipc::RecordBatchArgs {
        length: batch.length(),
        nodes: Some(builder.create_vector(&nodes)),
        buffers: Some(builder.create_vector(&buffers)),
        compression: None,
        variadicBufferCounts: Some(builder.create_vector(&variadic)),
    };
    Ok((ipc::RecordBatch::create(builder, &header), Buffer::from_vec(plain)))
}

impl Decoder {
    pub fn new(schema: Option<ipc::Schema>) -> Result<Self> {
        let schema = schema.ok_or_else(|| damaged("it has no schema"))?;
        if schema.endianness() != Endianness::Little {
            return Err(error!(Unimplemented, "big-endian Arrow data cannot be read"));
        }
        let schema = Arc::new(ipc::convert::try_fb_to_schema(schema).map_err(damaged)?);
        Ok(Self { schema, dictionaries: HashMap::new(), chosen: Vec::new(), rows_to_pass: 0 })
    }

    pub fn fields(&self) -> &Fields {
        self.schema.fields()
    }

    pub fn choose(&mut self, mut fields: Vec<usize>, first_row: u64) {
        fields.sort_unstable();
        fields.dedup();
        (self.chosen, self.rows_to_pass) = (fields, first_row);
    }

    /// The message's rows, if it has any from the first row on.
    pub fn decode(&mut self, message: Message, body: Bytes) -> Result<Option<RecordBatch>> {
        if let Some(dictionary) = message.header_as_dictionary_batch() {
            return self.add_dictionary(dictionary, body, message.version()).map(|()| None);
        }
        let batch = message.header_as_record_batch().ok_or_else(|| damaged("a message is not a record batch"))?;
        let rows = usize::try_from(batch.length()).map_err(|_| damaged("a record batch has an impossible length"))?;
        if let Some(left) = self.rows_to_pass.checked_sub(rows as u64) {
            self.rows_to_pass = left;
            return Ok(None);
        }
        let passed = std::mem::take(&mut self.rows_to_pass) as usize;
        Ok(Some(self.read(batch, body, message.version())?.slice(passed, rows - passed)))
    }

    fn read(&self, batch: ipc::RecordBatch, body: Bytes, version: MetadataVersion) -> Result<RecordBatch> {
        let read = |body: Buffer, batch: ipc::RecordBatch| {
            read_record_batch(&body, batch, self.schema.clone(), &self.dictionaries, Some(&self.chosen), &version)
                .map_err(damaged)
        };
        if batch.compression().is_none() {
            return read(body.into(), batch);
        }
        let mut variadic = batch.variadicBufferCounts().into_iter().flatten();
        let mut is_wanted = self.fields().iter().enumerate().flat_map(|(index, field)| {
            let count = count_buffers(field.data_type(), version, &mut variadic);
            std::iter::repeat_n(self.chosen.binary_search(&index).is_ok(), count)
        });
        let mut builder = FlatBufferBuilder::new();
        let (header, body) = unpack(&mut builder, batch, &body, &mut is_wanted)?;
        builder.finish_minimal(header);
        read(body, flatbuffers::root::<ipc::RecordBatch>(builder.finished_data()).map_err(damaged)?)
    }

    fn add_dictionary(&mut self, batch: ipc::DictionaryBatch, body: Bytes, version: MetadataVersion) -> Result<()> {
        let mut add = |body: Buffer, batch: ipc::DictionaryBatch| {
            read_dictionary(&body, batch, &self.schema, &mut self.dictionaries, &version).map_err(damaged)
        };
        let Some(data) = batch.data().filter(|data| data.compression().is_some()) else {
            return add(body.into(), batch);
        };
        let mut builder = FlatBufferBuilder::new();
        let (data, body) = unpack(&mut builder, data, &body, &mut std::iter::repeat(true))?;
        let header = ipc::DictionaryBatchArgs { id: batch.id(), data: Some(data), isDelta: batch.isDelta() };
        let header = ipc::DictionaryBatch::create(&mut builder, &header);
        builder.finish_minimal(header);
        add(body, flatbuffers::root::<ipc::DictionaryBatch>(builder.finished_data()).map_err(damaged)?)
    }
}
