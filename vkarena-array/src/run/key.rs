//! The key of a plan: all that it depends on, as a list of words that is quick to build and compare.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

/// It keeps every word that it is given. `Hash` gives unequal values unequal words, and neither is
/// a prefix of the other, so equal keys mean equal values.
#[derive(Default)]
pub struct Key(pub SmallVec<[u64; 256]>);

impl Key {
    #[inline]
    pub fn add(&mut self, value: impl Hash) {
        value.hash(self);
    }
}

macro_rules! one_word_each {
    ($($method:ident: $type:ty),*) => {$(
        #[inline]
        fn $method(&mut self, value: $type) {
            self.0.push(value as u64);
        }
    )*};
}

impl Hasher for Key {
    one_word_each!(write_u8: u8, write_u32: u32, write_u64: u64, write_usize: usize);

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.push(bytes.len() as u64);
        for chunk in bytes.chunks(8) {
            self.0.push(chunk.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        }
    }

    fn finish(&self) -> u64 {
        unreachable!("the words are the result")
    }
}
