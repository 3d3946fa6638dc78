//! Notices a web page where data should be. Servers often answer a wrong path or a missing login with one, and status 200.

use super::lines::BOM;
use crate::error;
use crate::error::Result;

const OPENINGS: [&[u8]; 2] = [b"<!doctype html", b"<html"];
/// The start and end of what may come before an opening.
const PREAMBLES: [(&[u8], &[u8]); 2] = [(b"<?xml", b"?>"), (b"<!--", b"-->")];
const LONGEST_LEAD: usize = 1024;

/// What follows any preambles. It is empty if the text may end inside one.
fn after_preambles(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_start();
    match PREAMBLES.iter().find(|(start, _)| start.iter().zip(text).all(|(a, b)| a == b)) {
        Some((_, end)) => memchr::memmem::find(text, end).map_or(&[], |at| after_preambles(&text[at + end.len()..])),
        None => text,
    }
}

/// Holds back a file's first bytes while they could still be the start of a page.
#[derive(Default)]
pub struct HtmlGuard(Vec<u8>);

impl HtmlGuard {
    /// Takes the next bytes, or `None` at the end. Gives all the bytes so far once they are known not to be HTML.
    pub fn feed(&mut self, block: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
        self.0.extend_from_slice(block.unwrap_or_default());
        let lead = &self.0[..self.0.len().min(LONGEST_LEAD)];
        let text = after_preambles(lead.strip_prefix(BOM).unwrap_or(lead));
        let agrees = |opening: &&[u8]| opening.iter().zip(text).all(|(a, b)| a.eq_ignore_ascii_case(b));
        let ends_name =
            |opening: &&[u8]| text.get(opening.len()).map(|&next| next == b'>' || next.is_ascii_whitespace());
        match OPENINGS.iter().find(|opening| agrees(opening)).map(ends_name) {
            Some(Some(true)) => {
                let hint = "check the URL and any login, or pass `html: true` if it is meant";
                Err(error!(InvalidArgument, "this is an HTML page, not data; {hint}"))
            }
            found if (found == Some(None) || BOM.starts_with(lead)) && block.is_some() && lead.len() < LONGEST_LEAD => {
                Ok(None)
            }
            _ => Ok(Some(std::mem::take(&mut self.0))),
        }
    }
}
