//! The serializer that writes nothing.

use serde::de::value::Error;
use serde::ser::{self, Serialize, Serializer};

/// Goes through every part of a value.
#[derive(Clone, Copy)]
pub(super) struct Discard {
    pub(super) is_human_readable: bool,
}

type Name = &'static str;

macro_rules! leaves {
    ($($method:ident($($argument:ty),*)),*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<(), Error> {
            Ok(())
        }
    )*};
}

macro_rules! wrappers {
    ($($method:ident($($argument:ty),*)),*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $argument,)* value: &T) -> Result<(), Error> {
            value.serialize(self)
        }
    )*};
}

macro_rules! compounds {
    ($($method:ident($($argument:ty),*) -> $compound:ident),*) => {$(
        type $compound = Self;

        fn $method(self, $(_: $argument),*) -> Result<Self, Error> {
            Ok(self)
        }
    )*};
}

impl Serializer for Discard {
    type Ok = ();
    type Error = Error;

    leaves! {
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64), serialize_i128(i128),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64), serialize_u128(u128),
        serialize_f32(f32), serialize_f64(f64), serialize_bool(bool), serialize_char(char),
        serialize_str(&str), serialize_bytes(&[u8]), serialize_none(), serialize_unit(),
        serialize_unit_struct(Name), serialize_unit_variant(Name, u32, Name)
    }

    wrappers! {
        serialize_some(), serialize_newtype_struct(Name), serialize_newtype_variant(Name, u32, Name)
    }

    compounds! {
        serialize_seq(Option<usize>) -> SerializeSeq,
        serialize_tuple(usize) -> SerializeTuple,
        serialize_tuple_struct(Name, usize) -> SerializeTupleStruct,
        serialize_tuple_variant(Name, u32, Name, usize) -> SerializeTupleVariant,
        serialize_map(Option<usize>) -> SerializeMap,
        serialize_struct(Name, usize) -> SerializeStruct,
        serialize_struct_variant(Name, u32, Name, usize) -> SerializeStructVariant
    }

    fn is_human_readable(&self) -> bool {
        self.is_human_readable
    }
}

macro_rules! parts {
    ($($compound:ident: $($method:ident($($argument:ty)?)),+;)*) => {$(
        impl ser::$compound for Discard {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $argument,)? part: &T) -> Result<(), Error> {
                part.serialize(*self)
            })+

            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    )*};
}

parts! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(Name);
    SerializeStructVariant: serialize_field(Name);
}
