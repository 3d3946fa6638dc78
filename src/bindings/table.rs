//! This thread's lookup tables, which plans name by number.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use wasm_bindgen::prelude::*;

use super::{from_js, tray};
use crate::column::{Chunk, Column, DType, Field, Type};
use crate::error::Result;
use crate::table::{Table, TableBuilder};
use crate::wire;

thread_local! {
    static TABLES: RefCell<HashMap<u32, Rc<Table>, FixedState>> = RefCell::default();
}

pub fn get(id: u32) -> Rc<Table> {
    TABLES.with_borrow(|tables| tables[&id].clone())
}

fn register(id: u32, table: Table) {
    TABLES.with_borrow_mut(|tables| tables.insert(id, Rc::new(table)));
}

/// The parcel on the tray, whose fields are words and perhaps their ids.
fn take_words(is_bytes: bool, has_ids: bool) -> Result<Chunk> {
    let fields = [("words", if is_bytes { DType::Bytes } else { DType::String }), ("ids", DType::Int32)];
    wire::open_whole(
        &fields.map(|(name, dtype)| Field::new(name, Type::scalar(dtype)))[..=usize::from(has_ids)],
        tray::take().into(),
    )
}

#[wasm_bindgen]
pub struct TableDraft(TableBuilder);

#[wasm_bindgen]
impl TableDraft {
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "import('../plan.js').Layout | null")] layout: JsValue,
    ) -> Result<Self> {
        TableBuilder::new(from_js(layout)?).map(Self)
    }

    /// Adds the words on the tray. Returns whether it wants more.
    pub fn push(&mut self, is_bytes: bool, has_ids: bool) -> Result<bool> {
        self.0.push(&take_words(is_bytes, has_ids)?).map(|()| !self.0.is_full())
    }

    /// Registers the table as `id`, and returns its size.
    pub fn finish(
        self,
        id: u32,
        #[wasm_bindgen(unchecked_param_type = "import('../plan.js').Unknown")] unknown: JsValue,
    ) -> Result<usize> {
        let table = self.0.finish(from_js(unknown)?)?;
        let size = table.size();
        register(id, table);
        Ok(size)
    }
}

/// Replaces the words on the tray with their ids. With `strict`, a word that is absent is an error.
#[wasm_bindgen(js_name = tableLookup)]
pub fn lookup(id: u32, is_bytes: bool, strict: bool) -> Result<()> {
    let (table, words) = (get(id), take_words(is_bytes, false)?);
    let words = Column::strings(&words.fields[0]);
    let ids =
        if strict { words.iter().map(|word| table.id(word)).collect::<Result<_>>()? } else { table.lookup(words) };
    tray::put(bytemuck::cast_slice(&ids).to_vec());
    Ok(())
}

/// Puts an element of the table's `words` and `ids` on the tray.
#[wasm_bindgen(js_name = tableEntries)]
pub fn entries(id: u32) {
    let (fields, entries) = get(id).entries();
    tray::with(|out| wire::write_elements(&fields, &entries, 0..1, out));
}

/// Puts the table on the tray, for `tableUnpack` on another thread.
#[wasm_bindgen(js_name = tablePack)]
pub fn pack(id: u32) {
    tray::with(|out| get(id).pack(out));
}

#[wasm_bindgen(js_name = tableUnpack)]
pub fn unpack(id: u32) -> Result<()> {
    Table::unpack(tray::take().into()).map(|table| register(id, table))
}

#[wasm_bindgen(js_name = tableDrop)]
pub fn drop_table(id: u32) {
    TABLES.with_borrow_mut(|tables| tables.remove(&id));
}
