//! The buffers of `bytes`. Each is a view that may keep a larger allocation alive, so what it counts
//! is a lower bound, and the rest is unmeasured.

use bytes::{Bytes, BytesMut};

// One that is shared does not tell among how many. `is_unique` reads only atomics.
leaf!([] Bytes, |bytes, tracer| {
    tracer.owns(if bytes.is_unique() { bytes.len() } else { 0 });
    tracer.passes_over::<Self>();
});

leaf!([] BytesMut, |bytes, tracer| {
    tracer.owns(bytes.capacity());
    tracer.passes_over::<Self>();
});
