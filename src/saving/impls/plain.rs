//! Types that hold no pointer, and are their own drafts.

use super::prelude::*;
use crate::inner::Static;
use serde::de::DeserializeOwned;
use std::cell::{Cell, RefCell};
use std::num::NonZero;
use std::sync::{Mutex, RwLock, atomic};
use std::{net, path, time};

macro_rules! plain {
    ($($ty:ty),*) => { $(plain!(@[] $ty, DefaultOf::<Self>::NEW.blank());)* };
    (@[$($param:ident $(: $bound:ident)?)?] $ty:ty, $blank:expr) => {
        save! {
            impl[$($param: Serialize + DeserializeOwned + 'static $(+ $bound)?)?] $ty where [],
            draft[$($param: DeserializeOwned $(+ $bound)?)?] Self,
            write |value, _, _, out| value.serialize(out),
            scan |_, _, _| Ok(()),
            blank |_| $blank,
            build |value, _, _| Ok((value, Patch::NONE)),
        }
    };
}

macro_rules! integers {
    ($($ty:ty),*) => { plain!($($ty, NonZero<$ty>),*); };
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
plain!((), bool, char, f32, f64, String, Box<str>, path::PathBuf);
plain!(
    time::Duration,
    time::SystemTime,
    net::IpAddr,
    net::Ipv4Addr,
    net::Ipv6Addr,
    net::SocketAddr
);
plain!(atomic::AtomicU8, atomic::AtomicU16, atomic::AtomicU32, atomic::AtomicU64);
plain!(atomic::AtomicI8, atomic::AtomicI16, atomic::AtomicI32, atomic::AtomicI64);
plain!(atomic::AtomicBool, atomic::AtomicUsize, atomic::AtomicIsize);
plain!(@[T] RefCell<T>, Err(NoBlank::Missing));
plain!(@[T] Mutex<T>, Err(NoBlank::Missing));
plain!(@[T] RwLock<T>, Err(NoBlank::Missing));
plain!(@[T: Copy] Cell<T>, Err(NoBlank::Missing));

save! {
    impl[T: Serialize + DeserializeOwned + 'static] Static<T> where [],
    draft[T: DeserializeOwned] T,
    write |value, _, _, out| value.0.serialize(out),
    scan |_, _, _| Ok(()),
    blank |_| Err(NoBlank::Missing),
    build |value, _, _| Ok((Static(value), Patch::NONE)),
}
