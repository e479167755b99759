//! Types that hold a fixed number of values.

use super::prelude::*;

save! {
    impl[T: Save<'gc, M>] Option<T> where [],
    draft[T: Drafted] Option<T::Draft>,
    is_replaced true,
    write |option, writer, place, out| option.as_ref().map(|it| writer.part(it, place)).serialize(out),
    scan |draft, reader, place| reader.elements::<T>(draft.as_slice(), place),
    blank |_| Ok(None),
    build |draft, builder, place| {
        let Some(draft) = draft else { return Ok((None, Patch::NONE)) };
        let (value, patch) = builder.part::<T>(draft, place)?;
        Ok((Some(value), patch.within(Self::as_ref, Self::as_mut)))
    },
}

save! {
    impl[T: Save<'gc, M>] Box<T> where [],
    draft[T: Drafted] Box<T::Draft>,
    write |boxed, writer, place, out| writer.part::<T>(boxed, place).serialize(out),
    scan |draft, reader, place| reader.part::<T>(draft, place),
    // The search for one would not end in a recursive type.
    blank |_| Err(NoBlank::Missing),
    build |draft, builder, place| {
        let (value, patch) = builder.part::<T>(*draft, place)?;
        Ok((Box::new(value), patch.within::<Self>(|it| Some(it), |it| Some(it))))
    },
}

save! {
    impl[T: Save<'gc, M>, const N: usize] [T; N] where [],
    draft[T: Drafted, const N: usize] Vec<T::Draft>,
    write |array, writer, place, out| writer.elements(array, place, out),
    scan |drafts, reader, place| reader.elements::<T>(drafts, place),
    blank |blanks| {
        let elements: Vec<T> = (0..N).map(|_| T::__blank(blanks)).collect::<Result<_, _>>()?;
        elements.try_into().map_err(|_| NoBlank::Missing)
    },
    build |drafts, builder, place| {
        let (elements, patch) = builder.elements::<T>(drafts, place)?;
        let array = elements.try_into().map_err(|elements: Vec<T>| {
            let len = elements.len();
            GraphError::format(builder.entry, format_args!("an array of {N} elements has {len}"))
        })?;
        Ok((array, patch.within::<Self>(|it| Some(it), |it| Some(it))))
    },
}

macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($param:ident $index:tt)*] $next:ident $position:tt $($rest:tt)*) => {
        tuples!(@one $($param $index)* $next $position);
        tuples!([$($param $index)* $next $position] $($rest)*);
    };
    (@one $($param:ident $index:tt)*) => {
        save! {
            impl[$($param: Save<'gc, M>),*] ($($param,)*) where [],
            draft[$($param: Drafted),*] ($($param::Draft,)*),
            write |tuple, writer, place, out| ($(writer.part(&tuple.$index, place),)*).serialize(out),
            scan |draft, reader, place| {
                $(reader.part::<$param>(&draft.$index, place)?;)*
                Ok(())
            },
            blank |blanks| Ok(($($param::__blank(blanks)?,)*)),
            build |draft, builder, place| {
                let parts = ($(builder.part::<$param>(draft.$index, place)?,)*);
                let patch = Patch::NONE
                    $(.and(parts.$index.1.within::<Self>(|it| Some(&it.$index), |it| Some(&mut it.$index))))*;
                Ok((($(parts.$index.0,)*), patch))
            },
        }
    };
}

tuples!([] T0 0 T1 1 T2 2 T3 3 T4 4 T5 5 T6 6 T7 7 T8 8 T9 9 T10 10 T11 11);
