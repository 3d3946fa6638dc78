//! Looks at the part of a file that is on the tray, to learn its fields before a plan is made.

use wasm_bindgen::prelude::*;

use super::{from_js, to_js, tray};
use crate::error;
use crate::error::Result;
use crate::format::array::Header;
use crate::format::{csv, zip};

#[wasm_bindgen(js_name = probeCsv, unchecked_return_type = "import('../plan.js').Proposal[]")]
pub fn probe_csv(
    is_whole: bool,
    #[wasm_bindgen(unchecked_param_type = "import('../plan.js').CsvOptions")] options: JsValue,
) -> Result<JsValue> {
    csv::propose(&tray::take(), is_whole, &from_js(options)?).map(|columns| to_js(&columns))
}

/// The type of one row.
#[wasm_bindgen(js_name = probeArray, unchecked_return_type = "import('../plan.js').Type")]
pub fn probe_array(
    #[wasm_bindgen(unchecked_param_type = "import('../plan.js').ArrayKind")] kind: JsValue,
) -> Result<JsValue> {
    let header = Header::read(from_js(kind)?, &tray::take())?
        .ok_or_else(|| error!(DataLoss, "the file is truncated inside its header"))?;
    header.row_type().map(|ty| to_js(&ty))
}

#[wasm_bindgen(js_name = probeZip, unchecked_return_type = "import('../plan.js').Member[]")]
pub fn probe_zip(archive_bytes: f64) -> Result<JsValue> {
    zip::members(&tray::take(), archive_bytes as u64).map(|members| to_js(&members))
}
