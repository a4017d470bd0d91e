# shellcheck shell=bash
# Finds or installs what Kerf needs. Sourced by ./x, in the root of the checkout.
#
# The outcome is the link .mlir and the solver in .z3, which .cargo/config.toml hands to the build,
# and for the checks a Python environment in .venv.

debian_prefix=/usr/lib/llvm-22
debian_packages=(mlir-22-tools libmlir-22-dev llvm-22-dev llvm-22-tools libpolly-22-dev
    libclang-22-dev clang-22 libzstd-dev zlib1g-dev libxml2-dev g++)
conda_packages=(mlir=22 llvmdev=22 libclang=22 clang-22 lit zlib zstd libxml2-devel)
# One version, since the steps that a proof takes differ between them.
z3_package=z3-solver==5.4.1.0

say() { printf 'x: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
has() { command -v "$1" >/dev/null; }

set_up_build() {
    has cargo || die "Kerf needs Rust. Install it from https://rustup.rs and run this again."
    local prefix
    if [[ -n ${MLIR_SYS_220_PREFIX:-} ]]; then
        prefix=$MLIR_SYS_220_PREFIX
        [[ $prefix == /* ]] || die "MLIR_SYS_220_PREFIX must be an absolute path, not $prefix."
        holds_mlir "$prefix" || die "MLIR_SYS_220_PREFIX is $prefix, but that is no MLIR 22: it" \
            "needs a bin/llvm-config of version 22, include/mlir-c and lib/libMLIRCAPIIR.a." \
            "Correct the variable, or unset it to have MLIR found or installed."
    elif ! prefix=$(find_mlir); then
        install_with_apt "${debian_packages[@]}" || unpack_debian || install_mlir_with_conda ||
            explain_mlir
        prefix=$(find_mlir) || explain_mlir
    fi
    has c++ || install_with_apt g++ || die "Kerf needs a C++ compiler, as \`c++\` on the PATH."
    use_mlir "$(cd "$prefix" && pwd -P)"
}

# Z3's makers publish its library as a Python package. Nothing else of that package is used.
set_up_solver() {
    [[ ! -d .z3/z3_solver-${z3_package#*==}.dist-info ]] || return 0
    make_python_environment
    say "installing with pip into $PWD/.z3: $z3_package"
    rm -rf .z3
    .venv/bin/pip install --quiet --disable-pip-version-check --no-deps --target .z3 "$z3_package"
}

set_up_checks() {
    if ! { cargo fmt --version && cargo clippy --version; } &>/dev/null; then
        has rustup || die "The checks need rustfmt and clippy. Install them the way you got Rust."
        say "installing rustfmt and clippy with rustup"
        rustup component add rustfmt clippy
    fi
    llvm_tool lit >/dev/null || die "The checks need LLVM's lit: pip install lit"
    llvm_tool FileCheck >/dev/null || die "The checks need LLVM's FileCheck, in .mlir/bin or on" \
        "the PATH. A build of LLVM installs it with -DLLVM_INSTALL_UTILS=ON."
    local tool
    for tool in mlir-opt mlir-translate llc; do
        llvm_tool $tool >/dev/null || die "The checks need $tool, in .mlir/bin or on the PATH."
    done
    cmp -s scripts/requirements.txt .venv/requirements.txt || install_python_tools
    export KERF_PYTHON=$PWD/.venv/bin/python
    set_up_solver
    set_up_opencl
}

# The runtime's device tests need an OpenCL platform. PoCL provides one on the processor.
set_up_opencl() {
    [[ -z ${OPENCL_DYLIB_PATH:-} && $(uname) != Darwin ]] || return 0
    ! compgen -G '/etc/OpenCL/vendors/pocl*.icd' >/dev/null || return 0
    # An environment of its own, since PoCL brings another version of LLVM.
    local prefix=$PWD/.conda-opencl
    if [[ ! -e $prefix/lib/libOpenCL.so.1 ]]; then
        ! install_with_apt pocl-opencl-icd ocl-icd-libopencl1 || return 0
        install_with_conda "$prefix" pocl ocl-icd || die "The checks need OpenCL. Install PoCL" \
            "(Debian: sudo apt-get install pocl-opencl-icd ocl-icd-libopencl1), or set" \
            "OPENCL_DYLIB_PATH to the library of a platform that you have."
    fi
    export OPENCL_DYLIB_PATH=$prefix/lib/libOpenCL.so.1 OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors
}

set_up_valgrind() {
    local prefix=$PWD/.conda-valgrind
    PATH=$PATH:$prefix/bin
    has valgrind || install_with_apt valgrind || install_with_conda "$prefix" valgrind ||
        die "Install Valgrind (Debian: sudo apt-get install valgrind), and run this again."
}

# Has cargo link for $arm_triple with $arm_cc, and run what it links under qemu.
set_up_arm() {
    arm_triple=aarch64-unknown-linux-gnu arm_cc=aarch64-linux-gnu-gcc
    export QEMU_LD_PREFIX=${QEMU_LD_PREFIX:-/usr/aarch64-linux-gnu}
    local packages=(qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
    if ! { has qemu-aarch64 && has $arm_cc && [[ -d $QEMU_LD_PREFIX/include ]]; }; then
        install_with_apt "${packages[@]}" || die "This needs qemu-aarch64, $arm_cc, and a C" \
            "library for it in $QEMU_LD_PREFIX (Debian: sudo apt-get install ${packages[*]})."
    fi
    if [[ ! -d $(rustc --print target-libdir --target $arm_triple) ]]; then
        say "installing Rust's library for $arm_triple with rustup"
        { has rustup && rustup target add $arm_triple; } ||
            die "Install Rust's library for $arm_triple the way you got Rust, and run this again."
    fi
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$arm_cc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
}

llvm_tool() { PATH=$PWD/.mlir/bin:$PATH command -v "$1"; }

holds_mlir() {
    [[ -f $1/include/mlir-c/IR.h && -f $1/lib/libMLIRCAPIIR.a ]] &&
        [[ $("$1/bin/llvm-config" --version 2>/dev/null) == 22.* ]]
}

# Prints the first usable prefix: the one chosen before, the user's, then the usual places.
find_mlir() {
    local prefix
    for prefix in "$(readlink .mlir)" "$(llvm-config --prefix 2>/dev/null)" "${CONDA_PREFIX:-}" \
        "$(llvm-config-22 --prefix 2>/dev/null)" "$debian_prefix" /usr/local /usr \
        {/opt/homebrew,/usr/local,/home/linuxbrew/.linuxbrew}/opt/llvm{@22,} \
        "$PWD/.debian$debian_prefix" "$PWD/.conda"; do
        # Debian splits one prefix over many packages, and the link needs them all.
        if [[ $prefix == "$debian_prefix" && -n $(missing_debian "${debian_packages[@]}") ]]; then
            continue
        fi
        if [[ -n $prefix ]] && holds_mlir "$prefix"; then
            echo "$prefix"
            return
        fi
    done
    return 1
}

missing_debian() {
    has dpkg-query || return 0
    local package
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            echo "$package"
    done
}

install_with_apt() {
    has apt-get || return 1
    local missing as_root=(env DEBIAN_FRONTEND=noninteractive)
    read -rd '' -a missing < <(missing_debian "$@") || true
    ((${#missing[@]})) || return 1
    if [[ $(id -u) != 0 ]]; then
        has sudo || return 1
        say "asking sudo, to install with apt: ${missing[*]}"
        sudo true || { say "going on without root"; return 1; }
        as_root=(sudo "${as_root[@]}")
    fi
    say "installing with apt: ${missing[*]}"
    # One unreachable source need not matter, and the next line tells whether it does.
    "${as_root[@]}" apt-get update -qq >&2 || true
    if ! apt-get install --simulate "${missing[@]}" &>/dev/null; then
        say "apt can't provide these on this system"
        return 1
    fi
    "${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# Without root, apt can still download, and the packages of LLVM work from any folder.
unpack_debian() {
    has apt-get && has dpkg-deb || return 1
    local root=$PWD/.debian.partial file installed
    local apt=(apt-get -qq -o Debug::NoLocking=1 -o "Dir::State::Lists=$root/apt/lists"
        -o "Dir::Cache=$root/apt" -o Dir::Cache::Archives=archives)
    say "unpacking Debian's packages into $PWD/.debian: ${debian_packages[*]}"
    mkdir -p "$root"/apt/{lists,archives}/partial
    "${apt[@]}" update >&2 || true
    # The links in the new folder must not lead to files that only the system has.
    read -rd '' -a installed < <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' \
        '*llvm*22*' '*clang*22*' '*mlir*22*' libzstd1 libxml2 2>/dev/null | sed -n 's/^installed //p') || true
    if ! "${apt[@]}" install --download-only --reinstall --no-install-recommends \
        "${debian_packages[@]}" "${installed[@]}" >&2; then
        rm -rf "$root"
        return 1
    fi
    for file in "$root"/apt/archives/*.deb; do
        dpkg-deb --extract "$file" "$root" || return 1
    done
    # LLVM's programs and the linker look for libraries in the prefix.
    for file in "$root"/usr/lib/*-linux-gnu/lib*; do
        [[ -e $root$debian_prefix/lib/${file##*/} ]] || ln -sfr "$file" "$root$debian_prefix/lib/"
    done
    rm -rf "$root/apt" .debian
    mv "$root" .debian
}

install_with_conda() {
    local conda prefix=$1
    shift
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    say "installing from conda-forge into $prefix: $*"
    "$conda" create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
}

install_mlir_with_conda() {
    install_with_conda "$PWD/.conda" "${conda_packages[@]}" || return 1
    # conda-forge keeps LLVM's test tools out of bin.
    local tool
    for tool in FileCheck count not split-file; do
        ln -sf "../libexec/llvm/$tool" .conda/bin/
    done
}

explain_mlir() {
    die "Kerf needs MLIR 22, and could neither find nor install it. Do one of these, then run this again:
  - on Debian:  sudo apt-get install ${debian_packages[*]}
    (https://apt.llvm.org has the same packages for other releases and for Ubuntu)
  - with conda-forge:  put micromamba, mamba or conda on the PATH, and ./x installs it into .conda
  - with your own build:  export MLIR_SYS_220_PREFIX=/where/it/is/installed"
}

use_mlir() {
    local before
    before=$(readlink .mlir) || true
    [[ $before != "$1" ]] || return 0
    [[ -L .mlir || ! -e .mlir ]] || die ".mlir should be a link. Move it away and run this again."
    say "using MLIR from $1"
    ln -sfn "$1" .mlir
    rm -f .cargo/local.toml
    if [[ -d $1/conda-meta || $1 == */.debian/* ]]; then
        # The system would find neither this libclang nor, at run time, the libraries beside it.
        cat >.cargo/local.toml <<END
env.LIBCLANG_PATH = "$1/lib"
build.rustflags = ["-Clink-arg=-Wl,-rpath,$1/lib"]
build.rustdocflags = ["-Clink-arg=-Wl,-rpath,$1/lib"]
END
    fi
    if [[ -n $before ]]; then
        # These remember the old prefix, and cargo can't see that the link has changed.
        cargo clean --quiet -p mlir-sys -p tblgen -p llvm-sys
        cargo clean --quiet --release -p mlir-sys -p tblgen -p llvm-sys
    fi
}

make_python_environment() {
    [[ ! -x .venv/bin/pip ]] || return 0
    local python
    python=$(llvm_tool python3) || true
    if ! "${python:-python3}" -c 'import ensurepip' 2>/dev/null; then
        install_with_apt python3-venv || die "This needs python3 with its venv module."
    fi
    "${python:-python3}" -m venv .venv
}

install_python_tools() {
    make_python_environment
    say "installing with pip into $PWD/.venv: $(grep -v '^#' scripts/requirements.txt | paste -sd ' ')"
    .venv/bin/pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
    cp scripts/requirements.txt .venv/
}
