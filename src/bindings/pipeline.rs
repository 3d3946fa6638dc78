//! Plans and their three roles in a run, for JavaScript: lead, helper and outlet.

use wasm_bindgen::prelude::*;

use super::platform::{Browser, Requests, now};
use super::{from_js, table, to_js, tray};
use crate::engine::{self, Request, Run, Tally, task};
use crate::error::{Code, Error, Result};
use crate::plan::{self, Pipeline};
use crate::stage::{Position, Pull};
use crate::wire;

#[wasm_bindgen]
pub struct CheckedPlan(Pipeline);

#[wasm_bindgen]
impl CheckedPlan {
    #[wasm_bindgen(constructor)]
    pub fn new(#[wasm_bindgen(unchecked_param_type = "import('../plan.js').Plan")] plan: JsValue) -> Result<Self> {
        plan::check(&from_js(plan)?, &table::get).map(Self)
    }

    #[wasm_bindgen(unchecked_return_type = "import('../plan.js').Field[]")]
    pub fn fields(&self) -> JsValue {
        to_js(&self.0.schema.fields)
    }

    /// The name of each meter. That of a table's is `#` and its number.
    pub fn meters(&self) -> Vec<String> {
        self.0.meters.0.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The size of an element, if it travels in several parcels, and otherwise 0.
    #[wasm_bindgen(js_name = spreadBytes)]
    pub fn spread_bytes(&self) -> usize {
        self.0.assembly.as_ref().map_or(0, |assembly| assembly.batch_bytes)
    }

    pub fn prefetch(&self) -> u32 {
        self.0.prefetch
    }

    /// As a helper: replaces the task on the tray with its reply.
    pub fn perform(&self) {
        let note = tray::take().into();
        tray::with(|out| task::perform(&self.0, note, &now, out));
    }
}

#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum Pulled {
    /// A parcel of rows is on the tray.
    Rows,
    Pending,
    End,
}

#[wasm_bindgen]
pub struct Lead(Run, Requests);

#[wasm_bindgen]
impl Lead {
    /// It starts after `taken` elements, by way of what `Outlet.position` gave. `requests` must not call back into this object.
    #[wasm_bindgen(constructor)]
    pub fn new(
        plan: &CheckedPlan,
        #[wasm_bindgen(unchecked_param_type = "import('../plan.js').RunOptions")] options: JsValue,
        taken: f64,
        position: &[u8],
        requests: Requests,
    ) -> Result<Self> {
        let from = Position::restore(position, taken as u64 * plan.0.rows_an_element());
        Ok(Self(Run::new(&plan.0, &from_js(options)?, from, Box::new(Browser(requests.clone()))), requests))
    }

    /// Rows for an outlet come as a note, and others as a parcel.
    pub fn pull(&mut self, for_outlet: bool) -> Result<Pulled> {
        let (pulled, requests) = (self.0.pull(), &self.1);
        while let Some(request) = self.0.host.next_request() {
            match request {
                Request::Open { stream, input, extent, argument } => requests.open(
                    stream,
                    input,
                    extent.start as f64,
                    extent.end.map(|end| end as f64),
                    argument.map(tray::put).is_some(),
                ),
                Request::Read { stream } => requests.read(stream),
                Request::Close { stream } => requests.close(stream),
                Request::Skipped(error) => requests.skipped(error.into()),
                Request::Wake { after_ms } => requests.wake(after_ms),
                Request::Task(assignment, chunk) => {
                    tray::with(|out| task::assign(assignment, &chunk, out));
                    requests.task();
                }
            }
        }
        Ok(match pulled? {
            Pull::Rows(chunk) => {
                tray::with(|out| if for_outlet { self.0.pack(&chunk, out) } else { wire::pack(&chunk, out) });
                Pulled::Rows
            }
            Pull::Pending => Pulled::Pending,
            Pull::End => Pulled::End,
        })
    }

    /// The numbers of each meter's `Tally`, end to end.
    pub fn tallies(&self) -> Vec<f64> {
        let numbers = |Tally { rows, bytes, busy_ms, waited_ms, fill }| [rows, bytes, busy_ms, waited_ms, fill];
        self.0.host.meters().0.iter().map(|(_, meter)| numbers(meter.get())).collect::<Vec<_>>().into_flattened()
    }

    /// Says what the first read of a stream has shown of its input.
    pub fn describe(&self, stream: u32, input: u32, size: Option<f64>, stamp: Option<String>) {
        self.0.host.describe(stream, input, size.map(|size| size as u64), stamp);
    }

    /// Answers a read with the bytes on the tray.
    pub fn deliver(&self, stream: u32) {
        self.0.host.deliver(stream, Ok(Some(tray::take().into())));
    }

    pub fn end(&self, stream: u32) {
        self.0.host.deliver(stream, Ok(None));
    }

    /// The error that results has the detail `#stream`. JavaScript keeps the real one until then.
    pub fn fail(&self, stream: u32) {
        self.0.host.deliver(stream, Err(Error::new(Code::Unknown, format!("#{stream}"))));
    }

    /// Takes the helper's reply that is on the tray.
    pub fn complete(&self) {
        self.0.host.complete(tray::take().into());
    }
}

#[wasm_bindgen]
pub struct Outlet(engine::Outlet);

#[wasm_bindgen]
impl Outlet {
    #[wasm_bindgen(constructor)]
    pub fn new(plan: CheckedPlan) -> Self {
        Self(engine::Outlet::new(plan.0))
    }

    /// Takes the note on the tray. Gives the input and stamp of each that came with it, if any did.
    #[wasm_bindgen(unchecked_return_type = "[number, string][] | null")]
    pub fn load(&mut self) -> JsValue {
        let stamps = self.0.load(tray::take().into());
        if stamps.is_empty() { JsValue::NULL } else { to_js(&stamps) }
    }

    pub fn end(&mut self) {
        self.0.end();
    }

    /// One at or before the next element.
    pub fn position(&self) -> Vec<u8> {
        self.0.position().save()
    }

    pub fn progress(&self) -> Option<f64> {
        self.0.progress()
    }

    /// Puts the next element on the tray. Returns false if it needs another parcel.
    pub fn next(&mut self) -> Result<bool> {
        tray::with(|out| self.0.next(out))
    }
}

#[wasm_bindgen]
pub struct Transform(engine::Transform);

#[wasm_bindgen]
impl Transform {
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "import('../plan.js').Program")] program: JsValue,
        #[wasm_bindgen(unchecked_param_type = "readonly import('../plan.js').Field[]")] takes: JsValue,
    ) -> Result<Self> {
        engine::Transform::new(&from_js(program)?, from_js(takes)?, &table::get, super::random_seed()? as u64).map(Self)
    }

    #[wasm_bindgen(unchecked_return_type = "import('../plan.js').Field[]")]
    pub fn gives(&self) -> JsValue {
        to_js(&self.0.gives)
    }

    /// Replaces the element on the tray with the result.
    pub fn run(&mut self) -> Result<()> {
        tray::with(|parcel| self.0.run(parcel))
    }
}
