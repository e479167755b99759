//! The derive works whatever names are, or are not, in scope.

use crate::support::{Ptr, assert_traced, sum};

#[no_implicit_prelude]
#[expect(dead_code, non_camel_case_types, non_upper_case_globals)]
mod hostile {
    struct Result;
    struct Ok;
    struct Option;
    struct Sized;
    struct Trace;
    struct Tracer;
    struct Rebrand;
    struct bool;
    mod chromagc {}
    mod core {}
    const tracer: u8 = 0;
    const __tracer: u8 = 0;
    const __self: u8 = 0;
    const __field0: u8 = 0;

    #[derive(::chromagc::Trace)]
    pub enum Either<T> {
        Left { tracer: T },
        Right(T, #[trace(skip)] u8),
    }
}

#[test]
fn names_in_scope_do_not_matter() {
    use hostile::Either::{self, Left, Right};
    assert_traced::<[Either<Ptr>; 2]>(
        |m| [Left { tracer: m.ptr() }, Right(m.ptr(), 0)],
        |_, both| sum(both.iter().map(|(Left { tracer: ptr } | Right(ptr, _))| ptr)),
    );
}

#[test]
fn the_crate_may_have_another_name() {
    use chromagc as renamed;

    #[derive(renamed::Trace)]
    #[trace(crate = renamed)]
    struct Bare<T>(T);

    #[derive(renamed::Trace)]
    #[trace(crate = "renamed")]
    struct Quoted<T>(T);

    assert_traced::<Bare<Quoted<Ptr>>>(|m| Bare(Quoted(m.ptr())), |_, bare| bare.0.0.number());
}

#[test]
fn a_type_of_the_user_may_be_called_cell() {
    #[derive(chromagc::Trace)]
    struct Cell<T>(T);

    #[derive(chromagc::Trace)]
    struct Sheet<'gc>(Vec<Cell<Ptr<'gc>>>);

    assert_traced::<Sheet>(|m| Sheet(vec![Cell(m.ptr())]), |_, sheet| sheet.0[0].0.number());
}

#[test]
fn a_type_of_the_user_may_be_called_link() {
    use std::borrow::Cow as Link;

    #[derive(chromagc::Trace)]
    struct Page<'gc>(Link<'static, str>, Ptr<'gc>);

    assert_traced::<Page>(|m| Page("index.html".into(), m.ptr()), |_, page| page.1.number());
}

#[test]
fn a_macro_may_define_the_type() {
    macro_rules! define {
        ($name:ident<$scope:lifetime, $param:ident>($($field:ty),*)) => {
            #[derive(chromagc::Trace)]
            struct $name<$scope, $param: 'static>($($field),*);
        };
    }
    define!(Defined<'a, T>(T, Ptr<'a>));

    assert_traced::<Defined<u8>>(|m| Defined(0, m.ptr()), |_, defined| defined.1.number());
}

#[test]
fn tracing_calls_no_trait_in_scope() {
    use std::borrow::Cow as Link;

    #[allow(dead_code)]
    trait Hook: Sized {
        fn forbid_drop(self) {
            std::process::abort()
        }
        fn forbid_opaque(self) {
            std::process::abort()
        }
        fn forbid_static_scope(self) {
            std::process::abort()
        }
    }
    impl<T> Hook for T {}

    #[derive(chromagc::Trace)]
    struct Cell<T>(T);

    #[derive(chromagc::Trace)]
    struct Page<'gc>(Link<'static, str>, Cell<Ptr<'gc>>);

    assert_traced::<Page>(|m| Page("index".into(), Cell(m.ptr())), |_, page| page.1.0.number());
}
