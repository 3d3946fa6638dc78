//! Answers the core's notes. One buffer holds the message each way, or after a panic its text.
//!
//! What a call works on is taken out of its map meanwhile, so a trap loses that alone and leaves nothing borrowed.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::column::{Chunk, Column};
use crate::error::{Error, Fault};
use crate::protocol::{Answer, Ask};
use crate::wire::note;
use crate::{AddOn, Scan, Scanned};

thread_local! {
    static MESSAGE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Makes the message `len` bytes long, for JavaScript to fill.
#[allow(clippy::uninit_vec)]
#[cfg(target_arch = "wasm32")]
pub fn reserve(len: usize) -> *mut u8 {
    MESSAGE.with_borrow_mut(|message| {
        *message = Vec::with_capacity(len);
        // SAFETY: the capacity is there, and WebAssembly memory has no undefined bytes.
        unsafe { message.set_len(len) };
        message.as_mut_ptr()
    })
}

pub fn message() -> (*const u8, usize) {
    MESSAGE.with_borrow(|message| (message.as_ptr(), message.len()))
}

enum Asset<A> {
    Setup(Vec<u8>),
    Loaded(Result<A, Error>),
}

pub struct Server<A> {
    assets: RefCell<BTreeMap<u32, Asset<A>>>,
    files: RefCell<BTreeMap<u32, Box<dyn Scan>>>,
}

impl<A> Default for Server<A> {
    fn default() -> Self {
        let text = |info: &std::panic::PanicHookInfo| info.payload_as_str().unwrap_or("a panic").into();
        std::panic::set_hook(Box::new(move |info| MESSAGE.set(text(info))));
        Self { assets: RefCell::default(), files: RefCell::default() }
    }
}

fn rows(fields: Vec<Column>, share: Option<f64>) -> (Answer, Chunk) {
    (Answer::Rows(share), Chunk { rows: fields.first().map_or(0, Column::len), fields, origins: Vec::new() })
}

fn plain(answer: Answer) -> (Answer, Chunk) {
    (answer, Chunk::default())
}

fn scan(file: &mut dyn Scan, ask: Ask, block: &Chunk) -> Result<(Answer, Chunk), Error> {
    if let Ask::Give { extent, file_bytes } = ask {
        let block = block.fields.first().map(|column| column.strings().bytes.clone());
        return file.give(extent as usize, block, file_bytes).map(|()| plain(Answer::Done));
    }
    Ok(match file.advance()? {
        Scanned::Rows(fields, share) => rows(fields, share),
        Scanned::Wants(extents) => plain(Answer::Wants(extents)),
        Scanned::Waiting => plain(Answer::Waiting),
        Scanned::End => plain(Answer::End),
    })
}

impl<A: AddOn> Server<A> {
    /// Keeps the message as an asset's setup.
    pub fn keep(&self, asset: u32) {
        self.assets.borrow_mut().insert(asset, Asset::Setup(MESSAGE.take()));
    }

    /// Frees a file, or with 0 the asset.
    pub fn release(&self, asset: u32, file: u32) {
        if file == 0 {
            self.assets.borrow_mut().remove(&asset);
        }
        self.files.borrow_mut().remove(&file);
    }

    pub fn call(&self, asset: u32, file: u32) {
        let (ask, args) = note::read(MESSAGE.take().into());
        let failed = |fault: Fault| plain(Answer::Failed(fault.error, fault.index as u32));
        let (answer, results) = self.answer(asset, file, ask, &args).unwrap_or_else(failed);
        let mut reply = Vec::with_capacity(results.size_bytes() + 256);
        note::write(&answer, &results, &mut reply);
        MESSAGE.set(reply);
    }

    fn answer(&self, asset: u32, file: u32, ask: Ask, args: &Chunk) -> Result<(Answer, Chunk), Fault> {
        let anywhere = |error: Error| error.at_index(0);
        match ask {
            Ask::Check { options, takes } => {
                A::check(&options, &takes).map(Answer::Fields).map(plain).map_err(anywhere)
            }
            Ask::Run { options, takes } => {
                let kept = self.assets.borrow_mut().remove(&asset);
                let mut loaded = match kept.expect("the host keeps an asset before it is used") {
                    Asset::Setup(setup) => A::load(setup),
                    Asset::Loaded(loaded) => loaded,
                };
                let results = match &mut loaded {
                    Ok(add_on) => add_on.run(&options, &takes, args),
                    Err(error) => Err(anywhere(error.clone())),
                };
                self.assets.borrow_mut().insert(asset, Asset::Loaded(loaded));
                results.map(|fields| rows(fields, None))
            }
            Ask::Open { options, first_row } => {
                let opened = A::open(&options, first_row).map_err(anywhere)?;
                self.files.borrow_mut().insert(file, opened);
                Ok(plain(Answer::Done))
            }
            ask => {
                let mut open = self.files.borrow_mut().remove(&file).expect("the core opens a file first");
                let answer = scan(&mut *open, ask, args);
                self.files.borrow_mut().insert(file, open);
                answer.map_err(anywhere)
            }
        }
    }
}
