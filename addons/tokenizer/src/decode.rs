//! Ids to text, and lookups in the vocabulary.

use millrace_kit::column::{Column, DType, Strings, StringsBuilder};
use millrace_kit::error;
use millrace_kit::error::{Fault, Result};
use tokenizers::{DecodeOptions, Tokenizer};

use crate::encode::utf8;

pub const ID_DTYPES: [DType; 3] = [DType::Int32, DType::Int64, DType::Uint16];

/// An id of a column, and its token. The library would pass over an id that it lacks.
fn entry(tokenizer: &Tokenizer, ids: &Column, dtype: DType, index: usize) -> Result<(u32, String)> {
    let id = match dtype {
        DType::Int32 => ids.values::<i32>()[index].into(),
        DType::Uint16 => ids.values::<u16>()[index].into(),
        _ => ids.values::<i64>()[index],
    };
    let found = u32::try_from(id).ok().and_then(|id| Some((id, tokenizer.id_to_token(id)?)));
    found.ok_or_else(|| error!(InvalidArgument, "the tokenizer has no token with the id {id}"))
}

/// A string for each list of ids.
pub fn decode(tokenizer: &Tokenizer, lists: &Column, dtype: DType, skips_specials: bool) -> Result<Column, Fault> {
    let options = DecodeOptions::default().with_skip_special_tokens(skips_specials);
    let text = |row| -> Result<String> {
        let ids = lists.row(row).map(|index| Ok(entry(tokenizer, lists, dtype, index)?.0));
        let ids = ids.collect::<Result<Vec<_>>>()?;
        tokenizer.decode(&ids, &options).map_err(|cause| error!(InvalidArgument, "{cause}"))
    };
    let mut texts = StringsBuilder::default();
    for row in 0..lists.len() {
        texts.push(text(row).map_err(|error| error.at_index(row))?.as_bytes());
    }
    Ok(texts.into_column(DType::String))
}

pub fn tokens(tokenizer: &Tokenizer, ids: &Column, dtype: DType) -> Result<Column, Fault> {
    let token = |index| entry(tokenizer, ids, dtype, index).map(|(_, token)| token).map_err(|e| e.at_index(index));
    (0..ids.len()).map(token).collect::<Result<Strings, _>>().map(Column::Strings)
}

/// The id of each token, or -1.
pub fn ids(tokenizer: &Tokenizer, tokens: &Strings) -> Column {
    let id = |token| utf8(token).ok().and_then(|token| tokenizer.token_to_id(token)).map_or(-1, |id| id as i32);
    Column::numbers(DType::Int32, tokens.iter().map(id).collect())
}
