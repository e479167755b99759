//! Pointers that do not keep their targets alive, and notices of death.
//!
//! Only old markings decide on them. A young cycle treats every one as strong.

mod reference;
mod watch;
mod weak;

pub use reference::Reference;
pub use watch::{Strength, Watch, Watches};
pub use weak::{Ephemeron, Soft, Weak};
