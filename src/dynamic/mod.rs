//! Layer 3: trait objects and closures in the heap.

mod function;
mod trait_object;

pub use function::GcFn;
pub use trait_object::__coercion;
