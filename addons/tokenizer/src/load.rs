//! Reads a tokenizer.json, and says what TypeScript needs to know of it without loading it.

use millrace_kit::error::{Result, quoted};
use millrace_kit::{ensure, error};
use serde_json::{Value, json};
use tokenizers::Tokenizer;

/// Tables are indexed by id, so one huge id would ask for gigabytes.
const MAX_ID: u64 = (1 << 24) - 1;

const MODELS: [&str; 4] = ["WordPiece", "BPE", "Unigram", "WordLevel"];

const PAD_TOKENS: [&str; 5] = ["[PAD]", "<pad>", "<PAD>", "<|pad|>", "<|padding|>"];

const WANTED: &str = "expected a Hugging Face tokenizer.json";

fn parse(file: &[u8]) -> Result<Value> {
    let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    ensure!(!file.is_empty(), "{WANTED}, found an empty file");
    ensure!(file.trim_ascii_start().starts_with(b"{"), "{WANTED}, found a file that starts with {}", quoted(file));
    serde_json::from_slice(file).map_err(|cause| match cause.is_eof() {
        true => error!(DataLoss, "the JSON is cut short: {cause}"),
        false => error!(InvalidArgument, "{WANTED}, found invalid JSON: {cause}"),
    })
}

fn largest_id(config: &Value) -> Option<u64> {
    let model = config["model"]["vocab"].as_object().into_iter().flat_map(|vocab| vocab.values());
    let added = config["added_tokens"].as_array().into_iter().flatten().map(|token| &token["id"]);
    model.chain(added).filter_map(Value::as_u64).max()
}

/// Grows the heap once by about what loading needs. The allocator would grow it a page at a time, and each step is slow.
fn make_room(file_bytes: usize) {
    let mut room = Vec::<u8>::new();
    _ = room.try_reserve_exact(file_bytes.saturating_mul(20).min(256 << 20));
    std::hint::black_box(room);
}

pub fn load(file: Vec<u8>) -> Result<Tokenizer> {
    make_room(file.len());
    let mut config = parse(&file)?;
    drop(file);
    ensure!(
        config["model"].get("vocab").is_some(),
        "{WANTED}, found JSON with no \"model.vocab\". A tokenizer_config.json or a vocab.json is not enough"
    );
    if let Some(kind) = config["model"]["type"].as_str() {
        let known = MODELS.join(", ");
        ensure!(MODELS.contains(&kind), "the tokenizer's model is {}, not one of {known}", quoted(kind.as_bytes()));
    }
    let largest = largest_id(&config).unwrap_or(0);
    ensure!(largest <= MAX_ID, "the tokenizer has the id {largest}, and the limit is {MAX_ID}");
    // Dropout would give the same text other ids each time.
    if let Some(dropout) = config["model"].get_mut("dropout") {
        *dropout = Value::Null;
    }
    let refused = |cause: &dyn std::fmt::Display| error!(InvalidArgument, "the tokenizer cannot be loaded: {cause}");
    tokenizers::canonicalize_value(&mut config).map_err(|cause| refused(&cause))?;
    let canonical = config.to_string();
    drop(config);
    tokenizers::from_json(&canonical).map_err(|cause| refused(&cause))
}

/// `Facts` in `js/tokenizer/tokenizer.ts`, as JSON.
pub fn facts(tokenizer: &Tokenizer) -> String {
    let added = tokenizer.get_added_vocabulary().get_added_tokens_decoder();
    let mut specials: Vec<_> =
        added.filter(|(_, token)| token.special).map(|(id, token)| (id, token.content)).collect();
    specials.sort_unstable();
    let named_pad = tokenizer.get_token_for_role("pad_token").and_then(|token| tokenizer.token_to_id(token));
    let usual_pad = specials.iter().find(|(_, token)| PAD_TOKENS.contains(&token.as_str())).map(|&(id, _)| id);
    // Padding that was turned on without naming a token is saved as "[PAD]" with id 0, whatever that id stands for.
    let saved = tokenizer.get_padding().filter(|pad| tokenizer.token_to_id(&pad.pad_token) == Some(pad.pad_id));
    let facts = json!({
        "size": tokenizer.get_vocab_size(true),
        "padId": saved.map(|pad| pad.pad_id).or(named_pad).or(usual_pad),
        "maxLength": tokenizer.get_truncation().map(|truncation| truncation.max_length),
        "specials": specials,
    });
    facts.to_string()
}
