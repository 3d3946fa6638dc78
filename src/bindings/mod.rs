//! The only code that knows about JavaScript. Bytes cross through the [`tray`]; plans and errors through serde.

mod pipeline;
mod platform;
mod probe;
mod queue;
pub mod region;
mod table;
mod tray;

use std::cell::RefCell;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

use crate::error;
use crate::error::{Error, Result};

thread_local! {
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Keeps the message of a panic, which JavaScript otherwise sees only as a trap.
#[wasm_bindgen(js_name = recordPanics)]
pub fn record_panics() {
    std::panic::set_hook(Box::new(|info| PANIC.set(Some(info.to_string()))));
}

#[wasm_bindgen(js_name = takePanic)]
pub fn take_panic() -> Option<String> {
    PANIC.take()
}

/// A seed that a JavaScript number holds exactly.
#[wasm_bindgen(js_name = randomSeed)]
pub fn random_seed() -> Result<f64> {
    let bits =
        getrandom::u64().map_err(|_| error!(Unavailable, "there is no source of random numbers; give a seed"))?;
    Ok((bits >> 11) as f64)
}

/// The fingerprint of the bytes on the tray, which saved states and caches depend on.
#[wasm_bindgen]
pub fn fingerprint() -> u64 {
    crate::table::hash_bucket(&tray::take(), u64::MAX)
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "(asset: number, file: number, message: Uint8Array) => Uint8Array")]
    pub type Carrier;
    #[wasm_bindgen(method, catch, js_name = call)]
    fn carry(this: &Carrier, receiver: JsValue, asset: u32, file: u32, message: &[u8]) -> Result<Vec<u8>, JsValue>;
}

/// See [`crate::addon::Link`].
#[wasm_bindgen(js_name = linkAddOns)]
pub fn link_add_ons(carrier: Carrier) {
    crate::addon::connect(Box::new(move |asset, file, message| {
        carrier.carry(JsValue::NULL, asset, file, message).map_err(|cause| cause.as_string().unwrap_or_default())
    }));
}

fn to_js(value: &impl Serialize) -> JsValue {
    value
        .serialize(&serde_wasm_bindgen::Serializer::new().serialize_missing_as_null(true))
        .unwrap_or_else(JsValue::from)
}

fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<T> {
    serde_wasm_bindgen::from_value(value).map_err(|cause| error!(InvalidArgument, "an option is not valid ({cause})"))
}

impl From<Error> for JsValue {
    fn from(error: Error) -> Self {
        to_js(&error.0)
    }
}
