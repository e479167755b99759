//! Sets of objects, as bitmaps apart from the collector's, for walks that change nothing.

use super::page::PAGE;
use crate::object::Address;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::iter;

/// The bytes of a page that one word of a bitmap stands for.
const SPAN: usize = 8 * 64;
const WORDS: usize = PAGE / SPAN;

/// The object's page, the word of that page's bitmap, and the bit in it.
fn position(object: Address) -> (usize, usize, u64) {
    let address = object.get();
    (address / PAGE * PAGE, address % PAGE / SPAN, 1 << (address / 8 % 64))
}

fn members(page: usize, words: &[u64; WORDS]) -> impl Iterator<Item = Address> {
    words.iter().enumerate().flat_map(move |(index, &word)| {
        iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)))
            .take_while(|&word| word != 0)
            .map(move |word| Address::new(page + index * SPAN + word.trailing_zeros() as usize * 8))
    })
}

/// It takes 1/64 of the size of the pages that it has members in.
#[derive(Default)]
pub struct ObjectSet {
    /// Each page's place in `bitmaps`. A tree of other values would be one more copy of that code in every program.
    pages: BTreeMap<usize, usize>,
    bitmaps: Vec<(usize, Box<[u64; WORDS]>)>,
}

impl ObjectSet {
    /// Returns whether the object is new.
    pub fn insert(&mut self, object: Address) -> bool {
        let (page, index, bit) = position(object);
        let place = *self.pages.entry(page).or_insert_with(|| {
            self.bitmaps.push((page, Box::new([0; WORDS])));
            self.bitmaps.len() - 1
        });
        let word = &mut self.bitmaps[place].1[index];
        let new = *word & bit == 0;
        *word |= bit;
        new
    }

    pub fn contains(&self, object: Address) -> bool {
        let (page, index, bit) = position(object);
        self.pages.get(&page).is_some_and(|&place| self.bitmaps[place].1[index] & bit != 0)
    }

    /// Moves the members in one page to `list`.
    fn move_some(&mut self, list: &mut Vec<Address>) {
        if let Some((page, words)) = self.bitmaps.pop() {
            self.pages.remove(&page);
            members(page, &words).for_each(|member| list.push(member));
        }
    }

    fn by_address(&self) -> impl Iterator<Item = (usize, &[u64; WORDS])> {
        self.pages.iter().map(|(&page, &place)| (page, &*self.bitmaps[place].1))
    }

    /// The members, by address.
    pub fn iter(&self) -> impl Iterator<Item = Address> {
        self.by_address().flat_map(|(page, words)| members(page, words))
    }
}

/// A page's bitmap, the members before the page, and its own before each word.
type NumberedPage<'a> = (&'a [u64; WORDS], usize, Box<[u16; WORDS]>);

/// Numbers the members of a set from 0, by address.
pub struct Numbering<'a> {
    pages: FxHashMap<usize, NumberedPage<'a>>,
    pub count: usize,
}

impl<'a> Numbering<'a> {
    pub fn new(set: &'a ObjectSet) -> Self {
        let mut this = Self { pages: FxHashMap::default(), count: 0 };
        for (page, words) in set.by_address() {
            let first = this.count;
            let before = words.map(|word| {
                let before = this.count - first;
                this.count += word.count_ones() as usize;
                before as u16
            });
            this.pages.insert(page, (words, first, Box::new(before)));
        }
        this
    }

    pub fn of(&self, object: Address) -> Option<usize> {
        let (page, index, bit) = position(object);
        let (words, first, before) = self.pages.get(&page)?;
        let in_word = (words[index] & (bit - 1)).count_ones() as usize;
        (words[index] & bit != 0).then_some(first + usize::from(before[index]) + in_word)
    }
}

/// Objects that may wait in a stack. More wait in a bitmap.
const MAX_STACK: usize = 1 << 16;

/// Objects that a walk has yet to visit. They take little room whatever the shape of the graph.
#[derive(Default)]
pub struct ObjectStack {
    stack: Vec<Address>,
    overflow: ObjectSet,
}

impl ObjectStack {
    pub fn push(&mut self, object: Address) {
        if self.stack.len() < MAX_STACK {
            self.stack.push(object);
        } else {
            self.overflow.insert(object);
        }
    }

    pub fn pop(&mut self) -> Option<Address> {
        if self.stack.is_empty() {
            self.overflow.move_some(&mut self.stack);
        }
        self.stack.pop()
    }
}
