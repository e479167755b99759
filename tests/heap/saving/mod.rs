//! Graphs that go through serde.

mod attributes;
mod cycles;
mod errors;
mod large;
mod samples;

use chromagc::{GraphError, Heap, Save, Scope, load, save};

use crate::support::{collectors, heap};

#[derive(Clone, Copy, Debug)]
enum Format {
    Json,
    Postcard,
}

impl Format {
    const ALL: [Self; 2] = [Self::Json, Self::Postcard];

    fn save<'gc, T: Save<'gc, M>, M: 'static>(self, s: Scope<'gc, M>, value: &T) -> Vec<u8> {
        match self {
            Self::Json => serde_json::to_vec(&save(s, value)).unwrap(),
            Self::Postcard => postcard::to_stdvec(&save(s, value)).unwrap(),
        }
    }

    fn load<'gc, T: Save<'gc, M>, M: 'static>(
        self,
        s: Scope<'gc, M>,
        bytes: &[u8],
    ) -> Result<T, GraphError> {
        match self {
            Self::Json => load(s, &mut serde_json::Deserializer::from_slice(bytes)),
            Self::Postcard => load(s, &mut postcard::Deserializer::from_bytes(bytes)),
        }
    }

    fn copy<'gc, T: Save<'gc, M>, M: 'static>(self, s: Scope<'gc, M>, value: &T) -> T {
        self.load(s, &self.save(s, value)).unwrap()
    }
}

/// Runs `test` in each format, on a heap of each collector.
fn in_every_case(test: impl Fn(&Heap, Format)) {
    for collector in collectors::all() {
        let heap = heap(collector);
        Format::ALL.into_iter().for_each(|format| test(&heap, format));
    }
}

fn from_json<'gc, T: Save<'gc>>(s: Scope<'gc>, json: &str) -> Result<T, GraphError> {
    Format::Json.load(s, json.as_bytes())
}
