# shellcheck shell=bash
# Makes the release archive. Sourced by ./x.

# pack_release BINARIES FOLDER: packs the release build in BINARIES into an archive in FOLDER.
pack_release() {
    local name root
    name=kerf-$("$1/kerf" --version | cut -d ' ' -f 2)-$(rustc --print=host-tuple)
    root=$2/$name
    rm -rf "$root"
    mkdir -p "$root/bin" "$root/lib/kerf"
    cp "$1/kerf" "$1/kerf-opt" "$root/bin/"
    find .z3/z3/lib \( -name libz3.so -o -name libz3.dylib \) -exec cp {} "$root/lib/kerf/" \;
    cp -R README.md LICENSE docs examples "$root/"
    write_completions "$root" kerf
    write_completions "$root" kerf-opt --opt
    .venv/bin/python scripts/notices.py "$root/third-party-notices" kerf-compiler
    check_release "$root"
    tar -czf "$root.tar.gz" -C "$2" "$name"
    rm -r "$root"
    echo "Wrote $root.tar.gz"
}

# write_completions ROOT COMMAND [FLAG]: puts them where each shell looks under a prefix.
write_completions() {
    local place
    for place in "bash:bash-completion/completions/$2" "zsh:zsh/site-functions/_$2" \
        "fish:fish/vendor_completions.d/$2.fish"; do
        mkdir -p "$(dirname "$1/share/${place#*:}")"
        "$1/bin/kerf" completions "${place%%:*}" "${@:3}" >"$1/share/${place#*:}"
    done
}

# Refuses binaries that would not run without this machine's MLIR.
check_release() {
    if has ldd && ldd "$1"/bin/* | grep -E 'libLLVM|libMLIR' >&2; then
        die "These libraries would be missing elsewhere. Use an MLIR that has static libraries."
    fi
    if has ldd && ldd "$1"/bin/* | grep -F "=> $(readlink .mlir)/lib/" >&2; then
        say "warning: other machines need these libraries, in versions at least as new"
    fi
    (cd "$1" && env -i bin/kerf run examples/first.mlir --input 2x6xf32=1 >/dev/null)
    (cd "$1" && env -i KERF_Z3="$(echo lib/kerf/*)" bin/kerf prove examples/first.mlir{,} >/dev/null)
}
