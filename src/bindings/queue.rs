//! A queue handle for JavaScript. Each call returns its number; replies come from `poll` and `nextReply`.

use js_sys::Int32Array;
use wasm_bindgen::prelude::*;

use super::region::{Region, Storage};
use super::{from_js, to_js, tray};
use crate::error::Result;
use crate::queue::{Call, Handle, Reply, Shaper, Side, Spec, Want};

/// A queue's description, and what follows from it alone. Each thread has one, whichever carrier it uses.
#[wasm_bindgen]
pub struct QueueShape {
    spec: Spec,
    shaper: Shaper,
}

#[wasm_bindgen]
impl QueueShape {
    #[wasm_bindgen(constructor)]
    pub fn new(#[wasm_bindgen(unchecked_param_type = "import('../plan.js').Spec")] spec: JsValue) -> Result<Self> {
        let spec: Spec = from_js(spec)?;
        spec.check()?;
        Ok(Self { shaper: Shaper::new(&spec)?, spec })
    }

    #[wasm_bindgen(js_name = checkDeclared)]
    pub fn check_declared(&self) -> Result<()> {
        self.spec.check_fields()
    }

    #[wasm_bindgen(js_name = checkSame)]
    pub fn check_same(
        &self,
        #[wasm_bindgen(unchecked_param_type = "import('../plan.js').Spec")] asked: JsValue,
    ) -> Result<()> {
        self.spec.check_same(&from_js(asked)?)
    }

    #[wasm_bindgen(js_name = checkBatching)]
    pub fn check_batching(&self) -> Result<()> {
        self.shaper.check_batching()
    }

    #[wasm_bindgen(js_name = batchFields, unchecked_return_type = "import('../plan.js').Field[]")]
    pub fn batch_fields(&self) -> JsValue {
        to_js(&self.shaper.batch_fields())
    }

    /// Makes one element of the dequeued rows on the tray.
    pub fn present(&self, as_batch: bool) -> Result<()> {
        tray::with(|parcel| self.shaper.present(parcel, as_batch))
    }

    /// Replaces the rows on the tray with `count` batches of them.
    pub fn partition(&self, count: usize) -> Result<()> {
        tray::with(|parcel| self.shaper.partition(parcel, count))
    }
}

#[wasm_bindgen]
pub struct QueueCore {
    handle: Handle<Region>,
    shaper: Shaper,
    reply: Reply,
}

#[wasm_bindgen]
impl QueueCore {
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "ArrayBufferLike")] storage: Storage,
        #[wasm_bindgen(unchecked_param_type = "import('../plan.js').Spec")] spec: JsValue,
    ) -> Result<Self> {
        let QueueShape { spec, shaper } = QueueShape::new(spec)?;
        Ok(Self { handle: Handle::join(Region::new(storage), spec.policy), shaper, reply: Reply::Done })
    }

    pub fn party(&self) -> u32 {
        self.handle.party()
    }

    /// The words of the storage, to wait on.
    pub fn words(&mut self) -> Int32Array {
        self.handle.memory().words().clone()
    }

    #[wasm_bindgen(js_name = storageBytes)]
    pub fn storage_bytes(&mut self) -> u32 {
        self.handle.memory().len_bytes()
    }

    #[wasm_bindgen(js_name = moveTo)]
    pub fn move_to(&mut self, #[wasm_bindgen(unchecked_param_type = "SharedArrayBuffer")] storage: Storage) {
        self.handle.memory().move_to(storage);
    }

    /// Enqueues the parcel on the tray.
    pub fn enqueue(&mut self) -> Result<u32> {
        let mut payload = tray::take();
        Ok(self.handle.submit(Call::Enqueue { parts: self.shaper.admit(&mut payload)?, payload }))
    }

    /// Enqueues the one element on the tray at once, if it can. If not, the tray is as it was.
    #[wasm_bindgen(js_name = tryEnqueue)]
    pub fn try_enqueue(&mut self) -> bool {
        tray::with(|parcel| self.shaper.is_valid(parcel) && self.handle.try_enqueue(parcel))
    }

    /// Dequeues one element to the tray at once, if it can.
    #[wasm_bindgen(js_name = tryDequeue)]
    pub fn try_dequeue(&mut self) -> bool {
        self.handle.try_dequeue().is_some_and(|row| {
            tray::with(|parcel| {
                parcel.clear();
                parcel.extend_from_slice(row);
                self.shaper.present(parcel, false).expect("the row was checked on its way in");
                true
            })
        })
    }

    /// `how` is 0 for exactly `rows`, 1 for up to that many, 2 for the next run, and 3 for whatever is there.
    pub fn dequeue(&mut self, how: u32, rows: u32) -> u32 {
        self.handle.submit(Call::Dequeue([Want::Exactly(rows), Want::UpTo(rows), Want::Run, Want::Some][how as usize]))
    }

    pub fn close(&mut self) -> u32 {
        self.handle.submit(Call::Close)
    }

    pub fn abandon(&mut self, failure: Option<String>) -> u32 {
        self.handle.submit(Call::Abandon { failure })
    }

    pub fn abort(&mut self, call: u32) -> u32 {
        self.handle.submit(Call::Abort(call))
    }

    pub fn status(&mut self) -> u32 {
        self.handle.submit(Call::Status)
    }

    /// `side` is 0 for neither, 1 for the producers and 2 for the consumers.
    pub fn lose(&mut self, side: usize) -> u32 {
        self.handle.submit(Call::Lose([None, Some(Side::Producers), Some(Side::Consumers)][side]))
    }

    pub fn evict(&mut self, party: u32) -> u32 {
        self.handle.submit(Call::Evict { party })
    }

    /// The value of the signal word to wait on, if some call has no reply yet.
    pub fn poll(&mut self) -> Result<Option<i32>> {
        Ok(self.handle.poll()?.map(|wait| wait.0 as i32))
    }

    /// The number of the next call that has a reply, or 0. `takeReply` then gives the reply.
    #[wasm_bindgen(js_name = nextReply)]
    pub fn next_reply(&mut self) -> u32 {
        self.handle.next_reply().map_or(0, |(call, reply)| {
            self.reply = reply;
            call
        })
    }

    /// `undefined` for success, with any rows on the tray.
    #[wasm_bindgen(js_name = takeReply, unchecked_return_type = "import('../../queue/end.js').Reply")]
    pub fn take_reply(&mut self) -> JsValue {
        let object = |entries: &[(&str, JsValue)]| {
            let object = js_sys::Object::new();
            for (key, value) in entries {
                js_sys::Reflect::set(&object, &(*key).into(), value).expect("a plain object takes any key");
            }
            object.into()
        };
        let refused = |error: crate::error::Error, enqueued: u32| {
            object(&[("refused", error.into()), ("enqueued", enqueued.into())])
        };
        match std::mem::replace(&mut self.reply, Reply::Done) {
            Reply::Done => JsValue::UNDEFINED,
            Reply::Rows(portions) => self
                .shaper
                .join(portions)
                .map(tray::put)
                .map_or_else(|error| refused(error, 0), |()| JsValue::UNDEFINED),
            Reply::Status { size, closed } => object(&[("size", size.into()), ("closed", closed.into())]),
            Reply::Refused { error, enqueued } => refused(error, enqueued),
            Reply::Aborted { enqueued } => object(&[("aborted", true.into()), ("enqueued", enqueued.into())]),
            Reply::Failed(failure) => object(&[("failure", failure.into())]),
        }
    }
}
