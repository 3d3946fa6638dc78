//! An immutable, shared run of plain values. Cloning and slicing copy nothing.

use std::marker::PhantomData;
use std::ops::{Deref, Range};

use bytemuck::Pod;
use bytes::Bytes;

/// Invariant: `bytes` is empty, or aligned for `T` and a whole number of them.
#[derive(Clone, Debug, Default)]
pub struct Buffer<T> {
    bytes: Bytes,
    item: PhantomData<T>,
}

struct Owner<T>(Vec<T>);

impl<T: Pod> AsRef<[u8]> for Owner<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

/// `bytes` at an address that is a multiple of `align`, copied only if it is not there already.
pub fn aligned(bytes: Bytes, align: usize) -> Bytes {
    if bytes.is_empty() || bytes.as_ptr().addr().is_multiple_of(align) {
        return bytes;
    }
    Bytes::from_owner(Owner::<u64>(bytemuck::pod_collect_to_vec(&bytes))).slice(..bytes.len())
}

/// Aligned bytes as values. An empty slice may have any address.
pub fn view<T: Pod>(bytes: &[u8]) -> &[T] {
    if bytes.is_empty() { &[] } else { bytemuck::cast_slice(bytes) }
}

impl<T: Pod> Buffer<T> {
    pub fn from_bytes(bytes: Bytes) -> Self {
        Self { bytes: aligned(bytes, align_of::<T>()), item: PhantomData }
    }

    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        Self { bytes: self.bytes.slice(range.start * size_of::<T>()..range.end * size_of::<T>()), item: PhantomData }
    }
}

impl<T: Pod + Send> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self { bytes: Bytes::from_owner(Owner(values)), item: PhantomData }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        view(&self.bytes)
    }
}
