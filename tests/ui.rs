//! Programs that must not compile, each beside the errors that it must give.
//!
//! After a change of wording or of compiler, run with `TRYBUILD=overwrite`, and check in the diff
//! that each program is still rejected for its own reason.

#[test]
fn unsound_programs_are_rejected() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/*.rs");
    cases.compile_fail("tests/ui/saving/*.rs");
}
