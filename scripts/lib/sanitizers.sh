# shellcheck shell=bash disable=SC2034,SC2154 # Its variables are shared with the calling script.
# The builds under sanitizers.

install_sanitizers() {
  local llvm
  llvm=$(llvm_suffix)
  # The runtimes, and the symboliser that makes their reports readable.
  install_packages "libclang-rt$llvm-dev" "llvm$llvm" libgmock-dev libgtest-dev
}

# ASan and UBSan, in a build that the tests and the fuzzer share. Sets build, and adds to
# build_options.
use_sanitizers() {
  install_sanitizers
  build=$root/build-sanitize
  # Counters alone guide the fuzzer: tracing comparisons would slow the tests several times over.
  local flags='-O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize-coverage=inline-8bit-counters,pc-table'
  # Clang leaves the runtime's symbols undefined in a shared library, hence b_lundef.
  build_options+=('-Db_sanitize=address,undefined' -Db_lundef=false -Db_ndebug=false
    -Dbuildtype=plain "-Dcpp_args=$flags" -Dwerror=true -Dfuzzer=true)
  export G_SLICE=always-malloc
  export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
  export LSAN_OPTIONS="suppressions=\"$root/tests/lsan.supp\":print_suppressions=0"
}
