use chromagc::{Collector, Gc, Heap, Rebrand, Root, Scope, Trace};
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// An object whose death can be seen from outside the heap.
#[derive(Trace)]
pub struct Witness {
    number: usize,
    _alive: Arc<()>,
}

/// A pointer to a [`Witness`] that can be a key.
#[derive(Trace, Clone)]
pub struct Ptr<'gc>(Gc<'gc, Witness>);

impl Ptr<'_> {
    pub fn number(&self) -> usize {
        self.0.number
    }
}

impl PartialEq for Ptr<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.number() == other.number()
    }
}

impl Eq for Ptr<'_> {}

impl PartialOrd for Ptr<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Ptr<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.number().cmp(&other.number())
    }
}

impl Hash for Ptr<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number().hash(state);
    }
}

/// Makes witnesses, numbered from 1.
pub struct Maker<'gc> {
    pub scope: Scope<'gc>,
    alive: Arc<()>,
}

impl<'gc> Maker<'gc> {
    pub fn ptr(&self) -> Ptr<'gc> {
        let number = Arc::strong_count(&self.alive) - 1;
        Ptr(self.scope.alloc(Witness { number, _alive: self.alive.clone() }))
    }

    pub fn many<C: FromIterator<Ptr<'gc>>>(&self, count: usize) -> C {
        (0..count).map(|_| self.ptr()).collect()
    }

    pub fn pairs<C: FromIterator<(Ptr<'gc>, Ptr<'gc>)>>(&self, count: usize) -> C {
        (0..count).map(|_| (self.ptr(), self.ptr())).collect()
    }
}

/// The sum of the witnesses' numbers.
pub fn sum<'a, 'gc: 'a>(pointers: impl IntoIterator<Item = &'a Ptr<'gc>>) -> usize {
    pointers.into_iter().map(Ptr::number).sum()
}

/// Checks on every collector that the value from `build` keeps all its witnesses alive through
/// collections, and that `read` then finds the sum of their numbers.
pub fn assert_traced<T: Rebrand>(
    build: impl for<'gc> Fn(&Maker<'gc>) -> T::At<'gc>,
    read: impl for<'gc> Fn(&Maker<'gc>, &T::At<'gc>) -> usize,
) where
    for<'gc> T::At<'gc>: Send + Sync,
{
    for &collector in Collector::ALL {
        let heap = Heap::builder().collector(collector).verify(true).build().unwrap();
        let alive = Arc::new(());
        let root: Root<T> = heap.scope(|scope| {
            Root::new(scope, &scope.alloc(build(&Maker { scope, alive: alive.clone() })))
        });
        let count = Arc::strong_count(&alive) - 1;
        assert!(count > 0, "the value holds no witness");
        for _ in 0..2 {
            heap.collect();
            assert_eq!(Arc::strong_count(&alive) - 1, count, "{collector:?} freed a witness");
            let found =
                heap.scope(|scope| read(&Maker { scope, alive: alive.clone() }, &root.get(scope)));
            assert_eq!(found, count * (count + 1) / 2, "{collector:?}");
        }
    }
}
