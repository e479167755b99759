//! What threads synchronize with: std's types, or under `--cfg loom` those of the model checker.
//!
//! Statistics, page descriptions and bitmaps name std's atomics directly, so loom takes each access
//! to them as one indivisible step that orders nothing.

#[cfg(loom)]
pub mod model;

#[cfg(loom)]
pub(crate) use model::{atomic::*, local::model_local as thread_local, waiting::*};
#[cfg(not(loom))]
pub(crate) use std::{
    hint::spin_loop,
    sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64, AtomicUsize, fence},
    sync::{Condvar, Mutex, MutexGuard},
    thread::{sleep, yield_now},
    thread_local,
};
