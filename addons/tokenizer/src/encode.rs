//! Text to ids: tokenizes each text, truncates, and fills in the template of special tokens.
//!
//! The padding and truncation that a file was saved with are never applied.

use std::iter::repeat_n;

use millrace_kit::column::{Column, DType, Strings};
use millrace_kit::error::{Fault, Result, quoted};
use millrace_kit::{ensure, error};
use serde::Deserialize;
use tokenizers::{EncodeOptions, Token, Tokenizer};

use crate::bert::Bert;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Truncate {
    Longest,
    First,
    Second,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Encode {
    add_special_tokens: bool,
    parse_special_tokens: bool,
    max_length: Option<usize>,
    truncate: Truncate,
    keeps_end: bool,
    pub dtype: DType,
}

impl Encode {
    /// How many tokens of each text to keep, by the rules of the `tokenizers` library.
    fn lengths(&self, first: usize, second: usize, specials: usize) -> Result<[usize; 2]> {
        let Some(max) = self.max_length else { return Ok([first, second]) };
        ensure!(max > specials, "a maxLength of {max} leaves no room for text beside {specials} special tokens");
        let room = max - specials;
        if first + second <= room {
            return Ok([first, second]);
        }
        let (name, whole) = match self.truncate {
            Truncate::Longest => {
                let shorter = first.min(second).min(room / 2);
                return Ok(if first > second { [room - shorter, shorter] } else { [shorter, room - shorter] });
            }
            Truncate::First => ("second", second),
            Truncate::Second => ("first", first),
        };
        ensure!(whole < room, "the {name} text has {whole} tokens, so a maxLength of {max} leaves none for the other");
        Ok(if self.truncate == Truncate::First { [room - whole, whole] } else { [whole, room - whole] })
    }

    fn kept<'a>(&self, tokens: &'a [Token], length: usize) -> &'a [Token] {
        if self.keeps_end { &tokens[tokens.len() - length..] } else { &tokens[..length] }
    }
}

#[derive(Default)]
struct Rows {
    ids: Vec<u32>,
    type_ids: Vec<u32>,
}

impl Rows {
    fn add_text(&mut self, tokens: &[Token], type_id: u8) {
        self.ids.extend(tokens.iter().map(|token| token.id()));
        self.type_ids.extend(repeat_n(u32::from(type_id), tokens.len()));
    }

    fn add_specials(&mut self, specials: &[(Token, u8)]) {
        specials.iter().for_each(|&(token, type_id)| self.add_text(&[token], type_id));
    }
}

pub fn utf8(text: &[u8]) -> Result<&str> {
    str::from_utf8(text).map_err(|_| error!(InvalidArgument, "expected UTF-8 text, found {}", quoted(text)))
}

pub struct Encoder {
    pub tokenizer: Tokenizer,
    bert: Option<Bert>,
}

impl Encoder {
    pub fn new(tokenizer: Tokenizer) -> Self {
        Self { bert: Bert::new(&tokenizer), tokenizer }
    }

    fn tokenize(&mut self, text: &[u8], options: &EncodeOptions, out: &mut Vec<Token>) -> Result<()> {
        out.clear();
        let done = match &mut self.bert {
            Some(bert) => bert.encode(&self.tokenizer, utf8(text)?, options.encode_special_tokens, out),
            None => self.tokenizer.encode_into(utf8(text)?, options, out),
        };
        done.map_err(|cause| error!(InvalidArgument, "{} cannot be tokenized: {cause}", quoted(text)))
    }

    /// The ids, attention mask and type ids, each with a list for every text.
    pub fn encode(&mut self, how: &Encode, texts: &Strings, pairs: Option<&Strings>) -> Result<Vec<Column>, Fault> {
        let options = EncodeOptions::no_specials().without_padding().without_truncation();
        let options = options.with_encode_special_tokens(!how.parse_special_tokens);
        let templates = self.tokenizer.get_post_processor();
        let mut template = if pairs.is_some() { templates.pair() } else { templates.single() }.clone();
        if !how.add_special_tokens {
            (template.prefix, template.infix, template.suffix) = Default::default();
        }
        let (mut rows, mut offsets, mut first, mut second) = (Rows::default(), vec![0], Vec::new(), Vec::new());
        for (index, text) in texts.iter().enumerate() {
            let mut add = || -> Result<()> {
                self.tokenize(text, &options, &mut first)?;
                if let Some(pairs) = pairs {
                    self.tokenize(pairs.get(index), &options, &mut second)?;
                }
                let lengths = how.lengths(first.len(), second.len(), template.n_special())?;
                rows.add_specials(&template.prefix);
                rows.add_text(how.kept(&first, lengths[0]), template.a_type_id);
                rows.add_specials(&template.infix);
                rows.add_text(how.kept(&second, lengths[1]), template.b_type_id.unwrap_or(0));
                rows.add_specials(&template.suffix);
                Ok(())
            };
            add().map_err(|error| error.at_index(index))?;
            offsets.push(rows.ids.len() as u32);
        }
        let mask = vec![1; rows.ids.len()];
        let column = |values: Vec<u32>| match how.dtype {
            DType::Int64 => Column::numbers(DType::Int64, values.into_iter().map(i64::from).collect()),
            _ => Column::numbers(DType::Int32, values),
        };
        Ok([rows.ids, mask, rows.type_ids].map(|values| Column::list(offsets.clone(), column(values))).into())
    }
}
