//! The library's encoding loop for BERT-style tokenizers, with a shortcut in the normalizer.
//!
//! The library looks up several Unicode properties of every character, which is most of its time on English.

use tokenizers::normalizers::BertNormalizer;
use tokenizers::pipeline::{
    Model, ModelScratch, Normalize, Normalizer, PreTokenize, PreTokenizerScratch, Segment, Span,
    SpecialSegmentIterator, Tokenize,
};
use tokenizers::{Result, Token, Tokenizer};

pub struct Bert {
    normalizer: BertNormalizer,
    normalized: String,
    words: Vec<Span>,
    splitting: PreTokenizerScratch,
    model: ModelScratch,
}

/// Printable ASCII changes only in case, and nothing is reordered across it. So the library gets only the runs between.
fn normalize(normalizer: &BertNormalizer, mut text: &str, out: &mut String) -> Result<()> {
    let is_plain = |byte: &u8| (b' '..=b'~').contains(byte);
    out.clear();
    while !text.is_empty() {
        let (plain, rest) = text.split_at(text.bytes().take_while(is_plain).count());
        let (other, rest) = rest.split_at(rest.bytes().take_while(|byte| !is_plain(byte)).count());
        let start = out.len();
        out.push_str(plain);
        if normalizer.lowercase {
            out[start..].make_ascii_lowercase();
        }
        out.push_str(&normalizer.normalize(other)?);
        text = rest;
    }
    Ok(())
}

impl Bert {
    /// `None` for any other kind of tokenizer.
    pub fn new(tokenizer: &Tokenizer) -> Option<Self> {
        match (tokenizer.get_normalizers(), tokenizer.get_piece_normalizer(), tokenizer.get_model()) {
            (&[Normalizer::Bert(normalizer)], None, model @ Model::WordPiece(_)) => Some(Self {
                normalizer,
                normalized: String::new(),
                words: Vec::new(),
                splitting: PreTokenizerScratch::default(),
                model: model.init_scratch(),
            }),
            _ => None,
        }
    }

    /// With `is_literal`, the name of a special token is text like any other.
    pub fn encode(&mut self, tokenizer: &Tokenizer, text: &str, is_literal: bool, out: &mut Vec<Token>) -> Result<()> {
        let added = tokenizer.get_added_vocabulary();
        for segment in SpecialSegmentIterator::new(text, added, false, is_literal) {
            match segment {
                Segment::SpecialToken(id) => {
                    out.push(id.into());
                    continue;
                }
                Segment::Text { text, .. } => normalize(&self.normalizer, text, &mut self.normalized)?,
            }
            for segment in SpecialSegmentIterator::new(&self.normalized, added, true, is_literal) {
                match segment {
                    Segment::SpecialToken(id) => out.push(id.into()),
                    Segment::Text { text, .. } => {
                        self.words.clear();
                        tokenizer.get_pre_tokenizer().pre_tokenize(text, &mut self.splitting, &mut self.words)?;
                        for word in &self.words {
                            tokenizer.get_model().tokenize(&text[word.range()], &mut self.model, out)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
