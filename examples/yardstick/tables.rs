//! Small collections, which are made, read and dropped. The size is their number of elements.

use chromagc::{GcMap, GcVec, Heap};

use crate::BATCH;
use crate::arithmetic::{Checksum, Random};
use crate::measure::{Measurement, measure};

const ELEMENTS: u64 = 16_000_000;

pub fn run<M>(heap: &Heap<M>, size: u64) -> Measurement {
    let mut random = Random(1);
    measure(heap, Checksum::default(), |checksum| {
        for _ in 0..ELEMENTS / size / BATCH {
            heap.scope(|s| {
                let s = s.shared();
                for _ in 0..BATCH {
                    let (keys, values) = (s.alloc(GcVec::new()), s.alloc(GcMap::new()));
                    for value in 0..size {
                        let key = random.draw();
                        keys.push(s, key);
                        values.insert(s, key, value);
                    }
                    for key in keys.iter(s) {
                        checksum.fold(key ^ values.get(s, &key).expect("it has been inserted"));
                    }
                }
            });
        }
    })
}
