//! What a run asks of JavaScript: the time, reads, helpers, storage and text decoding.

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use crate::engine::{Platform, Store};
use crate::format::Transcoder;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance)]
    pub fn now() -> f64;

    /// What the lead asks of JavaScript. See [`crate::engine::Request`].
    #[wasm_bindgen(typescript_type = "import('../../run/driver.js').Requests")]
    #[derive(Clone)]
    pub type Requests;
    /// Any argument is on the tray.
    #[wasm_bindgen(method)]
    pub fn open(this: &Requests, stream: u32, input: u32, start: f64, end: Option<f64>, has_argument: bool);
    #[wasm_bindgen(method)]
    pub fn read(this: &Requests, stream: u32);
    #[wasm_bindgen(method)]
    pub fn close(this: &Requests, stream: u32);
    /// The task is on the tray.
    #[wasm_bindgen(method)]
    pub fn task(this: &Requests);
    #[wasm_bindgen(method)]
    pub fn skipped(this: &Requests, report: JsValue);
    #[wasm_bindgen(method)]
    pub fn wake(this: &Requests, after_ms: f64);
    #[wasm_bindgen(method)]
    fn store(this: &Requests, cache: Option<u32>) -> JsStore;

    /// See [`Store`].
    type JsStore;
    #[wasm_bindgen(method, getter = isSettled)]
    fn settled(this: &JsStore) -> bool;
    #[wasm_bindgen(method, js_name = append)]
    fn append_bytes(this: &JsStore, bytes: &[u8]) -> bool;
    #[wasm_bindgen(method, js_name = read)]
    fn read_bytes(this: &JsStore, at: f64, into: &mut [u8]) -> bool;
    #[wasm_bindgen(method)]
    fn end(this: &JsStore, commits: bool);
}

struct OpenStore(JsStore);

impl Store for OpenStore {
    fn is_settled(&self) -> bool {
        self.0.settled()
    }

    fn append(&self, bytes: &[u8]) -> bool {
        self.0.append_bytes(bytes)
    }

    fn read(&self, at: u64, into: &mut [u8]) -> bool {
        self.0.read_bytes(at as f64, into)
    }

    fn commit(&self) {
        self.0.end(true);
    }
}

impl Drop for OpenStore {
    fn drop(&mut self) {
        self.0.end(false);
    }
}

pub struct Browser(pub Requests);

impl Platform for Browser {
    fn now_ms(&self) -> f64 {
        now()
    }

    fn store(&self, cache: Option<u32>) -> Box<dyn Store> {
        Box::new(OpenStore(self.0.store(cache)))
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
