//! Plans and their three roles in a run, for JavaScript: lead, helper and outlet.

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use super::{from_js, table, to_js, tray};
use crate::engine::{self, Platform, Request, Run, task};
use crate::error::{Code, Error, Result};
use crate::format::Transcoder;
use crate::plan::{self, Pipeline};
use crate::stage::Pull;
use crate::wire;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance)]
    fn now() -> f64;

    /// What the lead asks of JavaScript. See [`Request`].
    #[wasm_bindgen(typescript_type = "import('../../run/driver.js').Requests")]
    pub type Requests;
    /// Any argument is on the tray.
    #[wasm_bindgen(method)]
    fn read(this: &Requests, stream: u32, input: u32, has_argument: bool);
    #[wasm_bindgen(method)]
    fn close(this: &Requests, stream: u32);
    /// The task is on the tray.
    #[wasm_bindgen(method)]
    fn task(this: &Requests);
    #[wasm_bindgen(method)]
    fn skipped(this: &Requests, report: JsValue);
    #[wasm_bindgen(method)]
    fn wake(this: &Requests, after_ms: f64);
}

struct Browser;

impl Platform for Browser {
    fn now_ms(&self) -> f64 {
        now()
    }

    fn transcoder(&self, label: &str) -> Box<dyn Transcoder> {
        let options = web_sys::TextDecoderOptions::new();
        options.set_fatal(true);
        Box::new(
            web_sys::TextDecoder::new_with_label_and_options(label, &options).expect("the reader checked the label"),
        )
    }
}

impl Transcoder for web_sys::TextDecoder {
    fn feed(&mut self, block: Option<&[u8]>) -> Option<Vec<u8>> {
        let options = web_sys::TextDecodeOptions::new();
        options.set_stream(block.is_some());
        let text = self.decode_with_js_u8_array_and_options(&Uint8Array::from(block.unwrap_or_default()), &options);
        text.ok().map(String::into_bytes)
    }
}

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

    pub fn prefetch(&self) -> u32 {
        self.0.prefetch
    }

    /// As a helper: replaces the task on the tray with its reply.
    pub fn perform(&self) {
        let note = tray::take().into();
        tray::with(|out| task::perform(&self.0.segments, note, out));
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
pub struct Lead(Run);

#[wasm_bindgen]
impl Lead {
    #[wasm_bindgen(constructor)]
    pub fn new(
        plan: &CheckedPlan,
        #[wasm_bindgen(unchecked_param_type = "import('../plan.js').RunOptions")] options: JsValue,
    ) -> Result<Self> {
        Ok(Self(Run::new(&plan.0, &from_js(options)?, Box::new(Browser))))
    }

    /// `requests` must not call back into this object.
    pub fn pull(&mut self, requests: &Requests) -> Result<Pulled> {
        let pulled = self.0.pull();
        while let Some(request) = self.0.host.next_request() {
            match request {
                Request::Read { stream, input, argument } => {
                    requests.read(stream, input, argument.map(tray::put).is_some())
                }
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
                tray::with(|out| wire::pack(&chunk, out));
                Pulled::Rows
            }
            Pull::Pending => Pulled::Pending,
            Pull::End => Pulled::End,
        })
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
        let (task, outcome) = task::read_reply(tray::take().into());
        self.0.host.complete(task, outcome);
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

    /// Takes the parcel on the tray.
    pub fn load(&mut self) -> Result<()> {
        wire::open_whole(&[], tray::take().into()).map(|chunk| self.0.load(chunk))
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
