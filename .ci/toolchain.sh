# shellcheck shell=bash
# Sourced by the scripts that need parts of the toolchain that rustup may be unable to fetch.

# Installs one conda-forge package at rustc's version, and prints its prefix.
conda_rust() {
    local release prefix
    release=$(rustc -vV | sed -n 's/^release: //p')
    prefix=${XDG_CACHE_HOME:-$HOME/.cache}/chromagc/$1-$release
    if [[ ! -d $prefix/lib/rustlib ]]; then
        micromamba create --yes --quiet --no-deps --channel conda-forge \
            --prefix "$prefix" "$1=$release" >&2 || return
    fi
    echo "$prefix"
}

# Lets cargo's -Zbuild-std find the source of the standard library.
need_rust_src() {
    local library=lib/rustlib/src/rust/library
    if [[ -d $(rustc --print sysroot)/$library ]]; then
        return
    elif command -v micromamba >/dev/null; then
        # Cargo has no other way to look for the source outside the sysroot.
        __CARGO_TESTS_ONLY_SRC_ROOT=$(conda_rust rust-src)/$library
        export __CARGO_TESTS_ONLY_SRC_ROOT
    else
        rustup component add rust-src
    fi
}
