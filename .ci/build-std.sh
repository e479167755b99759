# shellcheck shell=bash
# Sourced to let the stable cargo use -Zbuild-std. The source of the standard library comes from
# rustup's rust-src component, or else from conda-forge.

library=lib/rustlib/src/rust/library
if [[ ! -d $(rustc --print sysroot)/$library ]]; then
    if command -v micromamba >/dev/null; then
        release=$(rustc -vV | sed -n 's/^release: //p')
        prefix=${XDG_CACHE_HOME:-$HOME/.cache}/chromagc/rust-src-$release
        if [[ ! -d $prefix/$library ]]; then
            micromamba create --yes --no-deps --channel conda-forge \
                --prefix "$prefix" "rust-src=$release"
        fi
        # Cargo has no other way to look for the source outside the sysroot.
        export __CARGO_TESTS_ONLY_SRC_ROOT=$prefix/$library
    else
        rustup component add rust-src
    fi
fi
export RUSTC_BOOTSTRAP=1
