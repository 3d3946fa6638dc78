//! Says what a file is, when it is not what the reader wants.

use crate::error;
use crate::error::{Error, quoted};
use crate::scan::Format;

pub const HEAD_BYTES: usize = 1024;
pub const PARQUET: &[u8] = b"PAR1";
pub const ARROW_FILE: &[u8] = b"ARROW1";
/// What starts each message of an Arrow stream.
pub const CONTINUATION: &[u8] = &[0xff; 4];

/// `head` is the start of a file that does not end as it should.
pub fn refuse(head: &[u8], wanted: Format) -> Error {
    let text = String::from_utf8_lossy(head).to_ascii_lowercase();
    let is_markup = text.trim_start_matches('\u{feff}').trim_start().starts_with('<');
    let (name, magic) = match wanted {
        Format::Parquet => ("Parquet", PARQUET),
        Format::Arrow => ("Arrow IPC", ARROW_FILE),
    };
    let cause = match head {
        [] => return error!(DataLoss, "the file is empty"),
        _ if head.starts_with(magic) || magic.starts_with(head) => {
            return error!(DataLoss, "the file is truncated: it starts as {name}, but has no footer at its end");
        }
        _ if is_markup && (text.contains("<html") || text.contains("<!doctype html")) => {
            "it is an HTML page; check the URL and any login. On the Hugging Face Hub, use /resolve/ and not /blob/"
        }
        _ if text.starts_with("version https://git-lfs") => {
            "it is a Git LFS pointer; run `git lfs pull`, or on the Hugging Face Hub use /resolve/ and not /raw/"
        }
        _ if head.starts_with(PARQUET) => "it is Parquet; read it with `parquet`",
        _ if head.starts_with(ARROW_FILE) || head.starts_with(CONTINUATION) => "it is Arrow IPC; read it with `arrow`",
        [b'P', b'A', b'R', b'E', ..] => "it is encrypted Parquet, which cannot be read",
        [b'F', b'E', b'A', b'1', ..] => "it is Feather version 1; save it again as version 2",
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [b'P', b'K', 3, 4, ..] => {
            "it is compressed as a whole; unpack it first"
        }
        _ => &format!("it starts with {}", quoted(&head[..head.len().min(24)])),
    };
    error!(InvalidArgument, "this is not {name} data: {cause}")
}
