#!/usr/bin/env bash
# Kerf's project commands. Each one first installs what it needs, and says so beforehand.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
source scripts/setup.sh
source scripts/dist.sh

usage() {
    cat <<'END'
usage: ./x COMMAND

  example   build Kerf, then fold, run and prove examples/first.mlir
  test      run every check: formatting, lints, Rust tests and lit tests
  valgrind  run the tests of the crates that have unsafe code under Valgrind; this is slow
            ./x valgrind FILTER runs only the tests whose names contain FILTER
  arm       test the AArch64 kernels, and bundles compiled for AArch64, under qemu-user
  bench     time Kerf beside NumPy, XLA, IREE and ONNX Runtime; see ./x bench --help
            ./x bench --report [ARGS] also rewrites the figures of docs/performance.md
            ./x bench models [--report] does the same for real models, beside ONNX Runtime and
            OpenVINO; it installs PyTorch and downloads the models; see ./x bench models --help
  dist      build the release archive, in target/dist
  wheel     build the Python package, in target/dist
  setup     only install what is missing; after it, plain `cargo build` and `cargo test` work

To use an MLIR 22 of your own, set MLIR_SYS_220_PREFIX to where it is installed.
END
}

# Shows a command, then runs it.
step() {
    printf '\n$ %s\n' "$*"
    "$@"
}

target=${CARGO_TARGET_DIR:-target}

run_example() {
    set_up_build
    step cargo build --locked --bins
    step cat examples/first.mlir
    step "$target/debug/kerf-opt" --kerf-canonicalize --stable-names examples/first.mlir
    step "$target/debug/kerf" run examples/first.mlir --input 2x6xf32=1,2,3,4,5,6,10,20,30,40,50,60
    set_up_solver
    step "$target/debug/kerf-opt" --kerf-canonicalize --prove examples/first.mlir -o /dev/null
}

run_tests() {
    set_up_build
    set_up_checks
    step cargo fmt --all --check
    step .venv/bin/ruff check
    step .venv/bin/ruff format --check
    step .venv/bin/mypy
    step cargo clippy --locked --workspace --all-features --all-targets -- -D warnings
    step cargo test --locked --workspace --all-features
    step "$(llvm_tool lit)" --succinct --verbose lit-tests \
        --param "kerf_bin=$(cd "$target/debug" && pwd)" --param "llvm_bin=$PWD/.mlir/bin"
    printf '\nAll checks passed.\n'
}

run_valgrind() {
    set_up_build
    set_up_valgrind
    local valgrind='"valgrind", "--quiet", "--error-exitcode=1", "--fair-sched=yes"'
    # Backtraces of the panics that tests provoke would take most of the time.
    export RUST_BACKTRACE=0 KERF_SEEDS=${KERF_SEEDS:-0..50}
    step cargo --config "target.'cfg(unix)'.runner = [$valgrind]" test --locked --no-fail-fast \
        --lib --tests -p kerf-ir -p kerf-runtime -p kerf-kernel-rt -- "$@"
    # The engine has no tests of its own. These call compiled code in the test's process.
    step cargo --config "target.'cfg(unix)'.runner = [$valgrind]" test --locked --no-fail-fast \
        -p kerf-compiler --all-features --test tests -- "${@:-compiled::calls::}"
    printf '\nValgrind found no errors.\n'
}

run_arm() {
    set_up_build
    set_up_arm
    # The oldest kind of processor, and one with dot products of bytes.
    local cpu cpus=(cortex-a53 neoverse-n1) messages=$target/arm/messages.json
    local build=(--locked -p kerf-kernel-rt --features bundle
        --target "$arm_triple" --target-dir "$target/arm")
    for cpu in "${cpus[@]}"; do
        QEMU_CPU=$cpu step cargo test "${build[@]}" --lib
    done
    cargo build "${build[@]}" --quiet --message-format json >"$messages"
    KERF_AARCH64_RUNTIME=$(sed -n 's|.*"out_dir":"\([^"]*/kerf-kernel-rt-[^"]*\)".*|\1/runtime.o|p' "$messages")
    export KERF_AARCH64_RUNTIME KERF_AARCH64_CPUS=${cpus[*]}
    # Only the tests may see the cross compiler: the build compiles C for this machine.
    step cargo --config "target.'cfg(unix)'.runner = ['env', 'CC=$arm_cc']" test --locked \
        -p kerf-compiler --all-features --test tests -- --ignored aarch64::
    printf '\nThe AArch64 code passed.\n'
}

run_dist() {
    set_up_build
    set_up_solver
    step cargo build --locked --release --bins
    pack_release "$target/release" "$target/dist"
}

run_wheel() {
    set_up_build
    make_python_environment
    step .venv/bin/pip install --quiet --disable-pip-version-check "$(grep ^maturin scripts/requirements.txt)"
    rm -rf python/kerf/third-party-notices
    .venv/bin/python scripts/notices.py python/kerf/third-party-notices kerf-python
    PATH=$PWD/.venv/bin:$PATH MATURIN_NO_MISSING_BUILD_BACKEND_WARNING=1 \
        step maturin build --release --auditwheel repair --out "$target/dist"
}

# Makes a Python environment with the packages of a list, unless it is up to date.
set_up_peers() {
    local list=$1 peers=$2
    ! cmp -s "$list" "$peers/requirements.txt" || return 0
    echo "Installing the packages of $list into $peers."
    python3 -m venv "$peers" || die "The benchmarks need python3 with its venv module."
    "$peers/bin/pip" install --quiet -r "$list"
    cp "$list" "$peers/requirements.txt"
}

run_models() {
    set_up_build
    local peers=$target/bench/model-peers
    set_up_peers bench/model_requirements.txt "$peers"
    step cargo build --locked --release --bin kerf
    step "$peers/bin/python" bench/time_models.py --kerf "$target/release/kerf" "$@"
}

run_bench() {
    case "${1:-} ${2:-}" in
        "models "*) run_models "${@:2}"; return ;;
        "--report models") run_models --report "${@:3}"; return ;;
    esac
    set_up_build
    local peers=$target/bench/peers
    set_up_peers bench/requirements.txt "$peers"
    step cargo build --locked --release --bin kerf
    local compare=("$peers/bin/python" bench/compare.py --kerf "$target/release/kerf")
    if [ "${1:-}" != --report ]; then
        step "${compare[@]}" "$@"
        return
    fi
    step "${compare[@]}" --rounds 3 "${@:2}" --json "$target/bench/all.json"
    step "${compare[@]}" --rounds 3 "${@:2}" --json "$target/bench/one.json" --threads 1
    step "${compare[@]}" more --json "$target/bench/more.json"
    step "$peers/bin/python" bench/report.py "$target/bench/"{all,one,more}.json
}

case "$#:${1:-}" in
    1:example) run_example ;;
    1:test) run_tests ;;
    *:valgrind) run_valgrind "${@:2}" ;;
    1:arm) run_arm ;;
    *:bench) run_bench "${@:2}" ;;
    1:dist) run_dist ;;
    1:wheel) run_wheel ;;
    1:setup) set_up_build; set_up_checks; echo "Ready, with MLIR from $(readlink .mlir)." ;;
    1:help | 1:-h | 1:--help) usage ;;
    *) usage >&2; exit 2 ;;
esac
