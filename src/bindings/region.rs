//! A queue's [`Memory`] in a JavaScript buffer: a growable `SharedArrayBuffer`, or an `ArrayBuffer` on one thread.

use js_sys::{ArrayBuffer, Int32Array, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::queue::{Block, MAX_BYTES, Memory};

// These do what `js_sys::Atomics` does, without its wrapper for exceptions, which doubles the cost of a call.
#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = Atomics)]
    fn load(words: &Int32Array, index: u32) -> i32;
    #[wasm_bindgen(js_namespace = Atomics)]
    fn store(words: &Int32Array, index: u32, value: i32);
    #[wasm_bindgen(js_namespace = Atomics, js_name = compareExchange)]
    fn compare_exchange(words: &Int32Array, index: u32, expected: i32, value: i32) -> i32;
    #[wasm_bindgen(js_namespace = Atomics)]
    fn exchange(words: &Int32Array, index: u32, value: i32) -> i32;
    #[wasm_bindgen(js_namespace = Atomics)]
    fn add(words: &Int32Array, index: u32, value: i32) -> i32;
    #[wasm_bindgen(js_namespace = Atomics)]
    fn notify(words: &Int32Array, index: u32);

    #[derive(Clone)]
    pub type Storage;
    #[wasm_bindgen(method, getter, js_name = byteLength)]
    fn byte_length(this: &Storage) -> u32;
    #[wasm_bindgen(method, catch)]
    fn grow(this: &Storage, len: u32) -> Result<(), JsValue>;
    #[wasm_bindgen(js_namespace = Reflect, js_name = construct, catch)]
    fn construct(class: &JsValue, arguments: &js_sys::Array) -> Result<Storage, JsValue>;

    #[wasm_bindgen(extends = Uint8Array)]
    type View;
    #[wasm_bindgen(method, js_name = set)]
    fn set_bytes(this: &View, bytes: &[u8], at: u32);
}

#[wasm_bindgen(module = "/src/bindings/blocks.js")]
extern "C" {
    fn gather(storage: &Int32Array, blocks: &[u32], packed: &mut [i32]);
    fn scatter(storage: &Int32Array, blocks: &[u32], packed: &[i32]);
}

pub struct Region {
    storage: Storage,
    /// Views of fixed length, which Chromium reads five times as fast as ones that track the buffer.
    words: Int32Array,
    bytes: View,
    len: u32,
}

impl Region {
    pub fn new(storage: Storage) -> Self {
        let len = storage.byte_length();
        let words = Int32Array::new_with_byte_offset_and_length(&storage, 0, len / 4);
        Self {
            bytes: Uint8Array::new_with_byte_offset_and_length(&storage, 0, len).unchecked_into(),
            storage,
            words,
            len,
        }
    }

    /// Moves the contents to a larger or shared buffer. No other thread may be using the old one.
    pub fn move_to(&mut self, storage: Storage) {
        let old = std::mem::replace(self, Self::new(storage));
        self.bytes.set(&old.bytes, 0);
    }

    pub fn len_bytes(&self) -> u32 {
        self.len
    }

    pub fn words(&self) -> &Int32Array {
        &self.words
    }

    /// Takes in what other threads have grown the buffer by, if the view ends before `end`.
    #[inline]
    fn reach(&mut self, end: u32) {
        if end > self.len {
            *self = Self::new(self.storage.clone());
        }
    }

    /// Reaches the blocks, and gives them as `blocks.js` takes them.
    fn list(&mut self, blocks: &[Block]) -> Vec<u32> {
        self.reach(blocks.iter().fold(0, |end, block| end.max(block.at + block.len)));
        blocks.iter().map(|block| [block.at, block.len]).collect::<Vec<_>>().into_flattened()
    }
}

impl Memory for Region {
    fn load(&self, word: u32) -> u32 {
        load(&self.words, word) as u32
    }

    fn store(&self, word: u32, value: u32) {
        store(&self.words, word, value as i32);
    }

    fn compare_exchange(&self, word: u32, expected: u32, value: u32) -> u32 {
        compare_exchange(&self.words, word, expected as i32, value as i32) as u32
    }

    fn swap(&self, word: u32, value: u32) -> u32 {
        exchange(&self.words, word, value as i32) as u32
    }

    fn add(&self, word: u32, value: u32) -> u32 {
        add(&self.words, word, value as i32) as u32
    }

    fn notify(&self, word: u32) {
        notify(&self.words, word);
    }

    fn read(&mut self, at: u32, len: u32, out: &mut Vec<u8>) {
        self.reach(at + len);
        out.reserve(len as usize);
        self.bytes.subarray(at, at + len).copy_to_uninit(&mut out.spare_capacity_mut()[..len as usize]);
        // SAFETY: the copy has just initialised the `len` bytes after the old length; it panics if it has fewer.
        unsafe { out.set_len(out.len() + len as usize) };
    }

    fn write(&mut self, at: u32, bytes: &[u8]) {
        self.reach(at + bytes.len() as u32);
        self.bytes.set_bytes(bytes, at);
    }

    fn gather(&mut self, blocks: &[Block], out: &mut Vec<u8>) {
        let (list, start) = (self.list(blocks), out.len());
        out.resize(start + blocks.iter().map(|block| block.len as usize).sum::<usize>(), 0);
        gather(&self.words, &list, bytemuck::cast_slice_mut(&mut out[start..]));
    }

    fn scatter(&mut self, blocks: &[Block], bytes: &[u8]) {
        let list = self.list(blocks);
        scatter(&self.words, &list, bytemuck::cast_slice(bytes));
    }

    fn reserve(&mut self, len: u32) -> bool {
        self.reach(len);
        if len <= self.len {
            return true;
        }
        let len = len.next_power_of_two().min(MAX_BYTES);
        if !self.storage.is_instance_of::<ArrayBuffer>() {
            return self.storage.grow(len).map(|()| self.reach(len)).is_ok();
        }
        let class = self.storage.unchecked_ref::<js_sys::Object>().constructor();
        construct(&class, &js_sys::Array::of1(&len.into())).map(|larger| self.move_to(larger)).is_ok()
    }
}
