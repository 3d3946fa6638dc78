//! Builds a table from the lines of a vocabulary file, or from a list of words.

use serde::Deserialize;

use super::index::ABSENT;
use super::{Index, Table, Unknown};
use crate::column::{Chunk, Origin, Span};
use crate::error::{Error, Result, quoted};
use crate::text::whitespace::trim;
use crate::{ensure, error};

/// How the lines of a file hold words and ids.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export, export_to = "plan.ts"))]
pub struct Layout {
    /// Without it, the word is the whole line.
    pub key_column: Option<u32>,
    /// Without it, the id is the line's number from zero.
    pub value_column: Option<u32>,
    pub delimiter: String,
    pub trim: bool,
    pub vocab_size: Option<u32>,
}

pub struct TableBuilder {
    index: Index,
    ids: Vec<i32>,
    /// `None` for a list, whose words are taken as they are.
    layout: Option<Layout>,
    entries: u32,
    /// The error for a blank line, held back because blank lines may end a file.
    blank: Option<Error>,
    /// Lines of several spaces since the last word. They are words if one follows, and blank lines at the file's end.
    spaces: Vec<(Vec<u8>, Option<Origin>)>,
}

fn blame(origin: Option<Origin>, error: Error) -> Error {
    if let Some(origin) = origin { origin.blame(error) } else { error }
}

impl TableBuilder {
    pub fn new(layout: Option<Layout>) -> Result<Self> {
        if let Some(Layout { delimiter, .. }) = &layout {
            ensure!(
                delimiter.chars().count() == 1,
                "delimiter must be one character, found {}",
                quoted(delimiter.as_bytes())
            );
        }
        Ok(Self {
            index: Index::with_capacity(0),
            ids: Vec::new(),
            layout,
            entries: 0,
            blank: None,
            spaces: Vec::new(),
        })
    }

    fn wanted(&self) -> Option<u32> {
        self.layout.as_ref()?.vocab_size
    }

    /// Whether `vocab_size` entries are in.
    pub fn is_full(&self) -> bool {
        self.wanted() == Some(self.entries)
    }

    /// Adds the strings of the chunk's first field, with the ids in its second if it has one.
    pub fn push(&mut self, lines: &Chunk) -> Result<()> {
        let words = lines.fields[0].strings();
        let has_columns = |layout: &Layout| {
            layout.key_column.or(layout.value_column).is_some() || memchr::memchr(b'\t', &words.bytes).is_some()
        };
        let are_words = lines.fields.len() == 1 && !self.layout.as_ref().is_some_and(has_columns);
        let mut rows = 0..words.len();
        loop {
            if are_words && self.blank.is_none() && self.spaces.is_empty() {
                rows.start += self.push_plain(&words.bytes, &words.spans[rows.clone()]);
            }
            let Some((row, line)) = rows.next().map(|row| (row, words.get(row))) else { break };
            let origin = lines.origins.first().map(|origins| Origin(origins.values()[row]));
            let trims = self.layout.as_ref().is_some_and(|layout| layout.trim && layout.vocab_size.is_none());
            if self.is_full() {
                break;
            } else if line.is_empty() && self.layout.is_some() {
                let detail = "a blank line inside a vocabulary would shift every later id; remove it";
                self.blank.get_or_insert_with(|| blame(origin, error!(InvalidArgument, "{detail}")));
            } else if trims && line.len() > 1 && trim(line).is_empty() {
                self.spaces.push((line.to_vec(), origin));
            } else if let Some(error) = self.blank.take() {
                return Err(error);
            } else {
                for (line, origin) in std::mem::take(&mut self.spaces) {
                    self.push_line(&line, None).map_err(|error| blame(origin, error))?;
                }
                let id = lines.fields.get(1).map(|ids| ids.values()[row]);
                self.push_line(line, id).map_err(|error| blame(origin, error))?;
            }
        }
        Ok(())
    }

    /// Adds words for as long as they are new and have nothing to trim. Gives their count.
    #[inline(never)]
    fn push_plain(&mut self, bytes: &[u8], spans: &[Span]) -> usize {
        let (first, wanted) = (self.entries, self.wanted().unwrap_or(u32::MAX));
        for &span @ [start, end] in spans {
            let is_plain = start < end && bytes[start as usize] > b' ' && bytes[end as usize - 1] > b' ';
            if self.entries == wanted || !is_plain || self.index.insert(bytes, span) != ABSENT {
                break;
            }
            self.ids.push(self.entries as i32);
            self.entries += 1;
        }
        (self.entries - first) as usize
    }

    fn push_line(&mut self, line: &[u8], id: Option<i32>) -> Result<()> {
        let (word, id) = match &self.layout {
            Some(layout) => layout.parse(line)?,
            None => (line, id),
        };
        let id = id.unwrap_or(self.entries as i32);
        self.entries += 1;
        let Some(place) = self.index.insert(word, [0, word.len() as u32]).checked_sub(1) else {
            self.ids.push(id);
            return Ok(());
        };
        match self.ids[place as usize] {
            first if first == id => Ok(()),
            first => Err(error!(
                FailedPrecondition,
                "{} is in the vocabulary twice, with ids {first} and {id}",
                quoted(word)
            )),
        }
    }

    pub fn finish(self, unknown: Unknown) -> Result<Table> {
        let (found, wanted) = (self.entries, self.wanted().unwrap_or(0));
        ensure!(found > 0, "the vocabulary is empty");
        ensure!(found >= wanted, "vocabSize is {wanted}, but the vocabulary has only {found} entries");
        Table::new(self.index, self.ids, unknown)
    }
}

impl Layout {
    fn parse<'a>(&self, line: &'a [u8]) -> Result<(&'a [u8], Option<i32>)> {
        let word = self.key_column.map_or(Ok(line), |column| self.column(line, column))?;
        // A word of nothing but spaces is meant: vocabularies of characters have one.
        let word = if self.trim && !trim(word).is_empty() { trim(word) } else { word };
        let has_columns = self.trim && self.key_column.is_none() && !trim(word).is_empty() && word.contains(&b'\t');
        ensure!(!has_columns, "{} has several columns; say which holds the word with `keyColumn`", quoted(line));
        let Some(column) = self.value_column else { return Ok((word, None)) };
        let text = self.column(line, column)?;
        let id = str::from_utf8(trim(text)).ok().and_then(|text| text.parse().ok());
        ensure!(id.is_some(), "expected an int32 id in column {column}, found {}", quoted(text));
        Ok((word, id))
    }

    fn column<'a>(&self, line: &'a [u8], column: u32) -> Result<&'a [u8]> {
        let cell =
            str::from_utf8(line).ok().and_then(|line| line.split(self.delimiter.chars().next()?).nth(column as usize));
        cell.map(str::as_bytes).ok_or_else(|| {
            let delimiter = quoted(self.delimiter.as_bytes());
            error!(
                InvalidArgument,
                "{} has no column {column}, counting from 0 with delimiter {delimiter}",
                quoted(line)
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::Column;

    fn size_of(lines: &[&str], trim: bool) -> usize {
        let layout = Layout { key_column: None, value_column: None, delimiter: "\t".into(), trim, vocab_size: None };
        let mut builder = TableBuilder::new(Some(layout)).unwrap();
        for line in lines {
            let fields = vec![Column::Strings([line].into_iter().collect())];
            builder.push(&Chunk { rows: 1, fields, origins: Vec::new() }).unwrap();
        }
        builder.finish(Unknown { default_value: -1, oov_buckets: 0 }).unwrap().size()
    }

    #[test]
    fn several_spaces_are_a_blank_line_only_at_the_end() {
        assert_eq!(size_of(&["a", "   ", "", " \t"], true), 1);
        assert_eq!(size_of(&["a", "   ", "b"], true), 3);
        assert_eq!(size_of(&["a", " "], true), 2);
        assert_eq!(size_of(&["a", "   "], false), 2);
    }
}
