# shellcheck shell=bash
# Sourced in this folder, to have cargo build for WebAssembly.

export CARGO_BUILD_TARGET=wasm32-unknown-unknown CARGO_TARGET_DIR=$PWD/../../target/web
# Without `rustup target add wasm32-unknown-unknown`, std is built from its source.
if [[ ! -d $(rustc --print target-libdir --target "$CARGO_BUILD_TARGET") ]]; then
    # shellcheck source=.ci/build-std.sh
    source ../../.ci/build-std.sh
    export CARGO_UNSTABLE_BUILD_STD=std,panic_abort
fi
